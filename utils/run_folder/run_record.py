"""settings.json and status.json."""

import contextlib
import dataclasses
import importlib.metadata
import json
import platform
import sys
import time
import uuid
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any

from settings import LEARNING_NAMES, Settings, UsageError
from utils.run_folder import format_1
from utils.run_folder.layout import RunFolder
from utils.system import files, provenance

FORMAT_VERSION = 1
_OWN_COPY = "settings.saved"
_LIBRARIES = ("tensorflow", "ale-py", "gymnasium", "numpy")


def library_versions() -> dict[str, str]:
    versions = {"python": platform.python_version()}
    for name in _LIBRARIES:
        try:
            versions[name] = importlib.metadata.version(name)
        except importlib.metadata.PackageNotFoundError:  # Such as under tensorflow-cpu.
            versions[name] = "unknown"
    return versions


@dataclass(frozen=True)
class RunRecord:
    settings: Settings
    # The learning flags that chose the default name, which finds the run after a preset is retuned.
    named_by: dict[str, Any] | None = None
    # How an env outside Atari was made, so that another under the same id is not taken for it.
    made_with: dict[str, str] = field(default_factory=dict)
    run_id: str = field(default_factory=lambda: uuid.uuid4().hex[:12])
    created: float = field(default_factory=time.time)
    versions: dict[str, str] = field(default_factory=library_versions)
    # The code, command and machine that trained it: a new entry whenever one of them changes.
    provenance: list[Any] = field(default_factory=list)

    def write(self, folder: RunFolder) -> None:
        about: dict[str, Any] = {
            "id": self.run_id,
            "created": self.created,
            "named_by": self.named_by,
        }
        about |= {"made_with": self.made_with, "provenance": self.provenance}
        header = {"format_version": FORMAT_VERSION, "versions": self.versions, "run": about}
        files.write_json(folder.settings_file, header | dataclasses.asdict(self.settings))
        files.write_json(folder.records / _OWN_COPY, dataclasses.asdict(self.settings))

    def trained_by(self, command_line: str, device: str) -> "RunRecord":
        entry = provenance.describe(command_line, device)
        is_news = self.provenance[-1:] != [entry]
        return dataclasses.replace(self, provenance=self.provenance + [entry] * is_news)

    @classmethod
    def read(cls, folder: RunFolder) -> "RunRecord":
        path = folder.settings_file
        if not path.is_file():
            raise UsageError(f"{folder.root} is not a run folder: it has no settings.json")
        values = files.read_json(path)
        version = values.pop("format_version", None)
        if isinstance(version, int) and version > FORMAT_VERSION:
            raise UsageError(
                f"{path} has format_version {version} and this qarcade reads up to "
                f"{FORMAT_VERSION}; upgrade qarcade"
            )
        try:
            versions, about = _take(values, "versions", dict), _take(values, "run", dict)
            run_id, created = _take(about, "id", str), _take(about, "created", int | float)
            if version != FORMAT_VERSION or not run_id.isalnum():
                raise UsageError(
                    f"{'id' if version == FORMAT_VERSION else 'format_version'} is wrong"
                )
            if unknown := values.keys() - Settings.__dataclass_fields__.keys():
                raise UsageError(f"unknown setting {min(unknown)!r}, perhaps of a newer qarcade")
            _check_not_edited(values, folder)
            made_with = _take(about, "made_with", dict) if "made_with" in about else {}
            trained = _take(about, "provenance", list) if "provenance" in about else []
            # Python finds an interned keyword at once, and any other by comparing it with each.
            settings = Settings(**{sys.intern(name): value for name, value in values.items()})
            named_by = about.get("named_by")
            return cls(settings, named_by, made_with, run_id, created, versions, trained)
        except UsageError as error:
            raise UsageError(f"{path}: {error}") from None


def _take(values: dict[str, Any], key: str, kind: Any) -> Any:
    if not isinstance(values.get(key), kind):
        raise UsageError(f"{key} is {'of the wrong type' if key in values else 'missing'}")
    return values.pop(key)


def _check_not_edited(values: dict[str, Any], folder: RunFolder) -> None:
    """A person may change a budget or a logging period, but not what makes the run what it is."""
    try:
        written = files.read_json(folder.records / _OWN_COPY)
    except (FileNotFoundError, UsageError):
        written = {}
    if written and values == written:
        return
    for name in written or format_1.SETTING_NAMES:
        was = f'; put back "{name}": {json.dumps(written[name])}' if written else ""
        if name not in values:
            raise UsageError(f"{name} is missing{was}")
        if written and name in LEARNING_NAMES and values[name] != written[name]:
            raise UsageError(f"{name} has been changed, which would make it another run{was}")


def write_status(folder: RunFolder, state: str, step: int, **details: Any) -> None:
    updated = datetime.now(UTC).isoformat()
    status = {"state": state, "step": step, "updated": updated} | details
    # On Windows a reader can hold the file for long. Nothing that matters lives only here.
    with contextlib.suppress(PermissionError):
        files.write_json(folder.status_file, status, durable=state != "running")


def read_status(folder: RunFolder) -> dict[str, Any]:
    """Empty where it is missing or damaged."""
    try:
        status = files.read_json(folder.status_file)
        status["time"] = datetime.fromisoformat(status["updated"]).timestamp()
        counts = {"step": int(status["step"]), "saved_step": int(status.get("saved_step", 0))}
        score = None if status.get("score") is None else float(status["score"])
        return status | counts | {"state": str(status["state"]), "score": score}
    except (OSError, UsageError, KeyError, TypeError, ValueError, OverflowError):
        return {}
