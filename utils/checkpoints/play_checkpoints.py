"""graphVars/play: the weights that acting needs, as ordinary Saver checkpoints."""

import re
import time
from collections.abc import Collection
from pathlib import Path
from typing import Any

from settings import UsageError
from utils.checkpoints.digests import Damaged, digest, read_checked
from utils.cli import console
from utils.system import files

KEEP_LAST = 10
KEEP_EVERY_SECONDS = 2 * 3600
_WEIGHTS_FILE = re.compile(r"model-(\d+)\.(?:index|data-\d+-of-\d+)")


class PlayCheckpoints:
    """index.json lists the whole ones; `checkpoint` says the same to TensorFlow's own tools."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._index_file = folder / "index.json"

    def steps_on_disk(self) -> set[int]:
        matches = map(_WEIGHTS_FILE.fullmatch, files.names_in(self._folder))
        return {int(match[1]) for match in matches if match}

    def load(self, which: str) -> tuple[int, dict[str, bytes]]:
        """The step and files of `latest`, `best` or a step. Safe beside a trainer that prunes."""
        while True:
            index = self._read_index()
            problems = []
            for entry in self._candidates(index, which):
                try:
                    weights = self._read(entry)
                except Damaged as problem:
                    problems.append(str(problem))
                    continue
                for text in problems:
                    console.warn(f"{text}; falling back to step {entry['step']:,}")
                return entry["step"], weights
            if self._read_index() == index:
                raise UsageError(f"no undamaged play weights were found: {problems[0]}")

    def save(
        self,
        step: int,
        weights: dict[str, bytes],
        best_step: int | None = None,
        also_keep: Collection[int] = (),
    ) -> None:
        """Any later steps are dropped: they belong to a history that a resume has left."""
        for suffix, content in weights.items():
            files.write_atomically(self._folder / f"model-{step}{suffix}", content)
        entries = [entry for entry in self._read_index()["checkpoints"] if entry["step"] < step]
        now = time.time()
        marks = [entry["time"] for entry in entries if entry["milestone"]]
        entries.append({
            "step": step,
            "time": now,
            "milestone": not marks or now - marks[-1] >= KEEP_EVERY_SECONDS,
            "files": {suffix: digest(content) for suffix, content in weights.items()},
        })  # fmt: skip
        self._publish(entries, best_step, also_keep)

    def _publish(
        self, entries: list[dict[str, Any]], best_step: int | None, also_keep: Collection[int]
    ) -> None:
        # The first milestone only starts the two-hour clock: its record outlives its weights.
        first = entries[0]
        for entry in entries[:-KEEP_LAST]:
            wanted = entry["step"] == best_step or entry["step"] in also_keep
            if not wanted and (entry is first or not entry["milestone"]):
                entry["files"] = {}
        entries = [entry for entry in entries if entry["files"] or entry is first]
        steps = [entry["step"] for entry in entries if entry["files"]]
        files.write_json(self._index_file, {"best_step": best_step, "checkpoints": entries})
        lines = [f'model_checkpoint_path: "model-{steps[-1]}"\n']
        lines += [f'all_model_checkpoint_paths: "model-{step}"\n' for step in steps]
        files.write_atomically(self._folder / "checkpoint", "".join(lines).encode())
        for name in files.names_in(self._folder):
            if (match := _WEIGHTS_FILE.fullmatch(name)) and int(match[1]) not in steps:
                (self._folder / name).unlink()
        files.remove_partial_files(self._folder)

    def _candidates(self, index: dict[str, Any], which: str) -> list[dict[str, Any]]:
        entries = {entry["step"]: entry for entry in index["checkpoints"] if entry["files"]}
        if not entries:
            raise UsageError(f"there is no checkpoint in {self._folder} yet; train the run first")
        if which == "latest":
            return list(entries.values())[::-1]
        if which == "best" and index["best_step"] is None:
            raise UsageError("--checkpoint=best needs an evaluation in training; see --eval_freq")
        step = index["best_step"] if which == "best" else int(which)
        if step not in entries:
            kept = ", ".join(map(str, entries))
            raise UsageError(f"--checkpoint: step {step} was not kept; the steps are {kept}")
        return [entries[step]]

    def _read(self, entry: dict[str, Any]) -> dict[str, bytes]:
        return {
            suffix: read_checked(self._folder, f"model-{entry['step']}{suffix}", expected)
            for suffix, expected in entry["files"].items()
        }

    def _read_index(self) -> dict[str, Any]:
        try:
            index = files.read_json(self._index_file)
            entries = [
                {"step": int(entry["step"]), "time": float(entry["time"])}
                | {"milestone": bool(entry["milestone"]), "files": dict(entry["files"])}
                for entry in index["checkpoints"]
            ]
            best_step = None if index["best_step"] is None else int(index["best_step"])
            return {"best_step": best_step, "checkpoints": entries}
        except FileNotFoundError:
            return self._index_from_files(damaged=False)
        except (UsageError, IsADirectoryError, KeyError, TypeError, ValueError, OverflowError):
            return self._index_from_files(damaged=True)

    def _index_from_files(self, damaged: bool) -> dict[str, Any]:
        """A lost index must not cost the weights. TensorFlow still checks them on restore."""
        if damaged:
            console.warn(
                f"{self._index_file} is damaged; using the checkpoint files beside it instead"
            )
        found: dict[int, dict[str, str]] = {}
        for name in files.names_in(self._folder):
            if match := _WEIGHTS_FILE.fullmatch(name):
                suffix = name[name.index(".") :]
                found.setdefault(int(match[1]), {})[suffix] = digest(
                    (self._folder / name).read_bytes()
                )
        entries = [
            {"step": step, "time": time.time(), "milestone": True, "files": found[step]}
            for step in sorted(found)
        ]
        return {"best_step": None, "checkpoints": entries}
