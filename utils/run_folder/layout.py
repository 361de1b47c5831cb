"""Where a run's files go."""

import os
from dataclasses import dataclass
from pathlib import Path

from settings import Options

SUITE_AGENTS = Path(__file__).resolve().parents[2] / "agent" / "pretrained_suite"
PRETRAINED = SUITE_AGENTS / "Pong"
SET_ASIDE = ".set-aside-"  # With a number, it ends the name of a run that --restart has replaced.


@dataclass(frozen=True)
class RunFolder:
    root: Path
    log_root: Path | None = None  # The run's place under --log_dir.

    @classmethod
    def under(cls, options: Options, relative: Path) -> "RunFolder":
        log_root = user_path(options.log_dir) / relative if options.log_dir else None
        return cls(user_path(options.data_dir) / relative, log_root)

    @classmethod
    def from_run_dir(cls, options: Options) -> "RunFolder":
        root = user_path(options.run_dir)
        relative = path_within(root, user_path(options.data_dir))
        # A run that lies elsewhere keeps its <env>/<variant>/<name> under --log_dir.
        relative = relative or Path(*root.resolve().parts[1:][-3:])
        return cls(root, cls.under(options, relative).log_root)

    @property
    def settings_file(self) -> Path:
        return self.root / "settings.json"

    @property
    def status_file(self) -> Path:
        return self.root / "status.json"

    @property
    def methods_file(self) -> Path:
        return self.root / "methods.txt"

    @property
    def lock_file(self) -> Path:
        return self.root / ".lock"

    @property
    def lease_file(self) -> Path:
        return self.root / ".lease"

    @property
    def log_file(self) -> Path:
        return self.root / "log.csv"

    @property
    def play_log_file(self) -> Path:
        return self.root / "play.csv"

    @property
    def evaluations_file(self) -> Path:
        return self.root / "evaluations.csv"

    @property
    def evaluation_file(self) -> Path:
        return self.root / "evaluation.json"

    @property
    def records(self) -> Path:
        """The run's own copies of the files that a person may open and save."""
        return self.root / "records"

    @property
    def train_dir(self) -> Path:
        return self.root / "graphVars" / "train"

    @property
    def play_dir(self) -> Path:
        return self.root / "graphVars" / "play"

    @property
    def training_videos(self) -> Path:
        return self.root / "gymRecordings" / "trainingVids"

    @property
    def playing_videos(self) -> Path:
        return self.root / "gymRecordings" / "playingVids"

    @property
    def traces(self) -> Path:
        return self.root / "traces"

    @property
    def summaries(self) -> Path:
        return (self.log_root or self.root) / "summaries"


def user_path(text: str) -> Path:
    """Shells leave the ~ in --flag=~/folder alone."""
    return Path(os.path.expanduser(text))


def data_roots(options: Options) -> list[Path]:
    """Where to look for runs: this job's folder first, then an earlier job's."""
    return [user_path(root) for root in (options.data_dir, options.in_dir) if root]


def path_within(path: Path, folder: Path) -> Path | None:
    path, folder = path.resolve(), folder.resolve()
    return path.relative_to(folder) if path.is_relative_to(folder) else None
