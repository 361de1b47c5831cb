"""graphVars/train: all that resuming needs.

<serial>-step-<step>/   weights, state.zst, and manifest.json, which is written last
replay/                 chunks of frames, shared by the checkpoints that name them
"""

import contextlib
import json
import re
import shutil
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from settings import UsageError
from utils.checkpoints import packing
from utils.checkpoints.digests import Damaged, digest, read_checked, unreadable
from utils.cli import console
from utils.run_folder import migration
from utils.system import files

_KEPT = 2
_MANIFEST, _STATE = "manifest.json", "state.zst"
_CHUNK_FILE = re.compile(r"\d+-\d+-[0-9a-f]{12}\.zst")
_NAME = re.compile(r"(\d+)-step-(\d+)")


@dataclass(frozen=True)
class Checkpoint:
    step: int
    weights: dict[str, bytes]  # A Saver's files, by suffix.
    state: dict[str, Any]


class TrainCheckpoints:
    def __init__(self, folder: Path) -> None:
        self._folder, self._replay = folder, folder / "replay"
        # Folder name -> manifest, oldest first: the newest whole checkpoint and the one before.
        self._kept: dict[str, dict[str, Any]] = {}
        self._chunks: dict[str, str] = {}  # Name -> digest, for chunks already on disk.
        self._own_chunk_files: set[str] = set()  # Those that it has written, or read a record of.

    @property
    def best_steps(self) -> set[int]:
        """Play weights that a kept checkpoint calls its best."""
        return {m["best_step"] for m in self._kept.values() if m["best_step"] is not None}

    def load(self, quick: bool = False) -> Checkpoint | None:
        """The newest whole checkpoint, or None if none was ever finished. Changes nothing.

        If no checkpoint has a whole replay, it is the newest that is otherwise whole. `quick`
        looks at no replay and gives no warning.
        """
        names = self._names()
        for with_replay in (not quick, False):
            problems: list[str] = []
            for index in reversed(range(len(names))):
                try:
                    manifest, data = self._read(names[index], with_replay)
                except Damaged as problem:
                    problems.append(str(problem))
                    continue
                for text in [] if quick else problems:
                    console.warn(f"{text}; falling back to step {manifest['step']:,}")
                for older in names[:index][1 - _KEPT :]:
                    with contextlib.suppress(Damaged):
                        self._kept[older] = self._read_manifest(older)
                self._kept[names[index]], self._chunks = manifest, manifest["chunks"]
                state = migration.upgrade_state(packing.unpack(data.pop(_STATE)))
                weights = {file.removeprefix("model"): content for file, content in data.items()}
                return Checkpoint(manifest["step"], weights, state)
        if problems:
            raise UsageError(
                f"every checkpoint is damaged, so nothing was changed: {'; '.join(problems)}"
            )
        return None

    def read_replay(self) -> Iterator[Any]:
        """The loaded checkpoint's chunks, oldest first. Each is unpacked while the caller stores
        the one before."""
        try:
            with ThreadPoolExecutor(1) as thread:
                ahead = None
                for data in self._packed_chunks(self._chunks):
                    ready, ahead = ahead, thread.submit(packing.unpack, data, copy=False)
                    yield from [ready.result()] if ready else []
                yield from [ahead.result()] if ahead else []
        except Damaged as problem:
            raise UsageError(
                f"the replay cannot be read: {problem}; add --reset_replay to keep "
                "everything else and refill it"
            ) from None

    def forget_replay_if_damaged(self) -> bool:
        """A whole one stays, so a job script that keeps --reset_replay loses nothing."""
        try:
            for _ in self._packed_chunks(self._chunks):
                pass
        except Damaged:
            self._chunks = {}  # Row numbers start again, so no chunk on disk may be reused.
            return True
        return False

    def save(
        self,
        checkpoint: Checkpoint,
        chunks: Mapping[str, Callable[[], Any]],
        best_step: int | None = None,
    ) -> None:
        """Reads and writes only the chunks that the last save did not."""
        serial = max((_serial(name) for name in self._names()), default=0) + 1
        name = f"{serial:06d}-step-{checkpoint.step}"
        staging = self._folder / f"{name}{files.PARTIAL}"
        try:
            saved = {
                key: self._chunks.get(key) or self._write_chunk(key, chunks[key]) for key in chunks
            }
            data = {f"model{suffix}": content for suffix, content in checkpoint.weights.items()}
            data[_STATE] = packing.pack(migration.stamped(checkpoint.state))
            manifest = {
                "step": checkpoint.step,
                "best_step": best_step,
                "files": {file: digest(content) for file, content in data.items()},
                "chunks": saved,
            }
            for file, content in data.items():
                files.write_atomically(staging / file, content)
            files.write_json(staging / _MANIFEST, manifest | {"digest": _self_digest(manifest)})
            staging.rename(self._folder / name)
        except OSError:
            shutil.rmtree(staging, ignore_errors=True)
            raise
        files.sync_folder(self._folder)
        self._chunks = saved
        self._kept = dict([*self._kept.items(), (name, manifest)][-_KEPT:])
        files.write_atomically(
            self._folder / "checkpoint", f'model_checkpoint_path: "{name}/model"\n'.encode()
        )
        self.prune()

    def prune(self) -> None:
        """Drops all but the kept checkpoints, then the chunks that none of those names."""
        for name in files.names_in(self._folder):
            if _NAME.fullmatch(name.removesuffix(files.PARTIAL)) and name not in self._kept:
                # Renamed first, so that a kill leaves nothing that looks like a damaged checkpoint.
                doomed = self._folder / (name.removesuffix(files.PARTIAL) + files.PARTIAL)
                if doomed.name != name:
                    (self._folder / name).rename(doomed)
                shutil.rmtree(doomed, ignore_errors=True)
        files.remove_partial_files(self._folder)
        needed = {_chunk_file(*item) for m in self._kept.values() for item in m["chunks"].items()}
        files.remove_abandoned_files(self._replay)
        # A kill can leave chunks that no manifest names. In a linked folder they may be anyone's.
        is_linked = self._replay.is_symlink()
        for name in set(files.names_in(self._replay)) - needed:
            if name in self._own_chunk_files or (_CHUNK_FILE.fullmatch(name) and not is_linked):
                (self._replay / name).unlink()

    def _read(self, name: str, with_replay: bool) -> tuple[dict[str, Any], dict[str, bytes]]:
        manifest = self._read_manifest(name)
        data = {
            file: read_checked(self._folder / name, file, expected)
            for file, expected in manifest["files"].items()
        }
        for _ in self._packed_chunks(manifest["chunks"] if with_replay else {}):
            pass
        return manifest, data

    def _packed_chunks(self, chunks: Mapping[str, str]) -> Iterator[bytes]:
        for name, expected in chunks.items():
            yield read_checked(self._replay, _chunk_file(name, expected), expected)

    def _names(self) -> list[str]:
        return sorted(filter(_NAME.fullmatch, files.names_in(self._folder)), key=_serial)

    def _read_manifest(self, name: str) -> dict[str, Any]:
        path = self._folder / name / _MANIFEST
        try:
            manifest = files.read_json(path)
        except OSError as error:
            raise unreadable(path, error) from None
        except UsageError:
            raise Damaged(f"{path} is damaged") from None
        if manifest.pop("digest", None) != _self_digest(manifest):
            raise Damaged(f"{path} is damaged")
        self._own_chunk_files |= {_chunk_file(*item) for item in manifest["chunks"].items()}
        return manifest

    def _write_chunk(self, name: str, read: Callable[[], Any]) -> str:
        data = packing.pack(read())
        self._own_chunk_files.add(file := _chunk_file(name, digest(data)))
        files.write_atomically(self._replay / file, data)
        return digest(data)


def _serial(name: str) -> int:
    return int(name.partition("-")[0])


def _chunk_file(name: str, content_digest: str) -> str:
    """Named by content too, so that two histories of one run never overwrite each other."""
    return f"{name}-{content_digest[:12]}.zst"


def _self_digest(manifest: Mapping[str, Any]) -> str:
    return digest(json.dumps(manifest).encode())
