"""Where a run's files go."""

import hashlib
import os
import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from settings import LEARNING_NAMES, Options, Settings, UsageError, resolve, show

# These have a place of their own in the path, so the run's name does not list them.
IN_VARIANT_PATH = ("env", "double", "dueling", "per", "algorithm", "head", "noisy", "munchausen")
_IN_PATH = (*IN_VARIANT_PATH, "preset", "seed")
_MAX_LISTED_LENGTH = 70
PRETRAINED = Path(__file__).resolve().parent.parent / "agent" / "pretrained"


@dataclass(frozen=True)
class RunFolder:
    root: Path
    log_root: Path | None = None  # The run's place under --log_dir.

    @classmethod
    def under(cls, options: Options, relative: Path) -> "RunFolder":
        log_root = user_path(options.log_dir) / relative if options.log_dir else None
        return cls(user_path(options.data_dir) / relative, log_root)

    @classmethod
    def named_by(cls, options: Options) -> "RunFolder":
        """The folder of --run_dir."""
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
    def lock_file(self) -> Path:
        return self.root / ".lock"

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


def variant_path(settings: Settings) -> Path:
    data = "Rollout"
    if settings.uses_replay:
        data = "PrioritizedReplay" if settings.per else "RandomReplay"
    streams = ["", "Double", "Duel", "DoDl"][settings.double + 2 * settings.dueling]
    extras = "Noisy" * settings.noisy + "Munchausen" * settings.munchausen
    head = "" if settings.head == "scalar" else settings.head.upper()
    method = head if head and settings.uses_replay else head + settings.algorithm.upper()
    return Path(re.sub(r"[/:\\]", "_", settings.env), f"with{data}{extras}{streams}{method}")


def default_run_name(
    settings: Settings, given: Mapping[str, Any], vectors: bool, also: Collection[str] = ()
) -> str:
    """<preset>[-<setting>=<value>...]-seed<N>, with `also` and what makes a difference."""
    names = sorted(name for name in given if name in LEARNING_NAMES and name not in _IN_PATH)
    listed = list_in_name({n: given[n] for n in names if n in also or _matters(n, given, vectors)})
    return f"{settings.preset}{listed}-seed{settings.seed}"


def list_in_name(values: Mapping[str, Any]) -> str:
    """-<setting>=<value>..., with a hash where that is too long or not safe in a path."""
    listed = "".join(f"-{name}={show(value)}" for name, value in values.items())
    safe = re.sub(r"[^a-z0-9_.=+-]", "_", listed)
    if safe != listed or len(safe) > _MAX_LISTED_LENGTH:
        digest = hashlib.sha256(os.fsencode(listed)).hexdigest()[:8]
        safe = f"{safe[: _MAX_LISTED_LENGTH - 9]}-{digest}"
    return safe


def check_run_name(name: str) -> None:
    if name in (".", "..") or re.search(r"[/\\\x00-\x1f]", name) or len(os.fsencode(name)) > 200:
        raise UsageError(
            f"--run_name={name[:60]!r} must be one folder name of at most 200 bytes; "
            "--run_dir takes a path"
        )


def _matters(name: str, given: Mapping[str, Any], vectors: bool) -> bool:
    try:
        without = resolve({key: value for key, value in given.items() if key != name}, vectors)
    except UsageError:
        return True
    return without != resolve(given, vectors)
