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

from settings import LEARNING_NAMES, PARTS, Settings, UsageError, field_names
from utils.run_folder import migration, ownership
from utils.run_folder.layout import RunFolder
from utils.run_folder.migration import FORMAT_VERSION
from utils.system import files, provenance

_NAMES = set(field_names(Settings))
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
    changed: list[str] = field(default_factory=list)  # The settings that its flags made differ.
    parts: dict[str, Any] = field(default_factory=dict)  # About those that are a user's classes.
    dataset_digest: str = ""  # Of the episodes that it learns from.
    run_id: str = field(default_factory=lambda: uuid.uuid4().hex[:12])
    created: float = field(default_factory=time.time)
    versions: dict[str, str] = field(default_factory=library_versions)
    # The code, command and machine that trained it: a new entry whenever one of them changes.
    provenance: list[Any] = field(default_factory=list)
    methods: str = ""  # A paragraph for people, which is written beside it and never read.
    pending: list[str] = field(default_factory=list)  # For `migration.settle_with_env`.

    @property
    def named_code(self) -> dict[str, str]:
        """The settings that name a module, or hand arguments to one."""
        values = vars(self.settings)
        named = [name for name in ("env", "eval_env", *PARTS) if ":" in values[name]]
        named += ["env_kwargs", "wrappers", "eval_env_kwargs", "eval_wrappers"]
        return {name: values[name] for name in named if values[name]}

    @property
    def identity(self) -> object:
        return self.run_id, self.named_code

    def write(self, folder: RunFolder) -> None:
        """Whoever writes a run has created or trained it, so it is then recorded as theirs."""
        names = (
            "created",
            "named_by",
            "made_with",
            "changed",
            "parts",
            "dataset_digest",
            "provenance",
        )
        about = {"id": self.run_id} | {name: getattr(self, name) for name in names}
        values = {"format_version": FORMAT_VERSION} | dataclasses.asdict(self.settings)
        folder.root.mkdir(parents=True, exist_ok=True)
        ownership.claim(folder, self.identity)
        header = {"format_version": FORMAT_VERSION, "versions": self.versions, "run": about}
        # A kill between the two copies must not leave them looking like somebody's edit.
        (folder.records / _OWN_COPY).unlink(missing_ok=True)
        files.write_json(folder.settings_file, header | values)
        files.write_json(folder.records / _OWN_COPY, values)
        if self.methods:
            files.write_atomically(
                folder.methods_file, f"{self.methods}\n".encode(errors="replace")
            )

    def trained_by(self, command_line: str, device: str) -> "RunRecord":
        entry = provenance.describe(command_line, device)
        is_news = self.provenance[-1:] != [entry]
        return dataclasses.replace(self, provenance=self.provenance + [entry] * is_news)

    @classmethod
    def read(cls, folder: RunFolder) -> "RunRecord":
        """Every command opens a run through this."""
        record = cls.read_unchecked(folder)
        ownership.check_contained(folder, record.identity)
        _check_not_edited(record.settings, folder)
        return record

    @classmethod
    def read_unchecked(cls, folder: RunFolder) -> "RunRecord":
        path = folder.settings_file
        if not path.is_file():
            raise UsageError(f"{folder.root} is not a run folder: it has no settings.json")
        values = files.read_json(path)
        version: Any = values.pop("format_version", None)
        if isinstance(version, int) and version > FORMAT_VERSION:
            raise UsageError(
                f"{path} has format_version {version} and this qarcade reads up to "
                f"{FORMAT_VERSION}; upgrade qarcade"
            )
        try:
            versions, about = _take(values, "versions", dict), _take(values, "run", dict)
            run_id, created = _take(about, "id", str), _take(about, "created", int | float)
            if version not in range(1, FORMAT_VERSION + 1) or not run_id.isalnum():
                raise UsageError(f"{'format_version' if run_id.isalnum() else 'id'} is wrong")
            about = migration.upgrade_header(about, values, version, folder)
            values = migration.upgrade_settings(values, version)
            if unknown := values.keys() - _NAMES:
                raise UsageError(f"unknown setting {min(unknown)!r}, perhaps of a newer qarcade")
            if missing := _NAMES - values.keys():
                raise UsageError(f"{min(missing)} is missing{_put_back(min(missing), folder)}")
            # Python finds an interned keyword at once, and any other by comparing it with each.
            settings = Settings(**{sys.intern(name): value for name, value in values.items()})
            kinds = dict(
                made_with=dict, changed=list, parts=dict, provenance=list, dataset_digest=str
            )
            taken = {name: _take(about, name, kind) for name, kind in kinds.items()}
            _check_types(taken["changed"], taken["parts"])
            return cls(
                settings, about.get("named_by"), run_id=run_id, created=created, versions=versions,
                pending=about.get("pending", []), **taken,
            )  # fmt: skip
        except UsageError as error:
            raise UsageError(f"{path}: {error}") from None


def _take(values: dict[str, Any], key: str, kind: Any) -> Any:
    if not isinstance(values.get(key), kind):
        raise UsageError(f"{key} is {'of the wrong type' if key in values else 'missing'}")
    return values.pop(key)


def _check_types(changed: list[Any], parts: dict[str, Any]) -> None:
    code, unused = parts.get("code", {}), parts.get("unused", [])
    is_whole = isinstance(code, dict) and isinstance(unused, list) and code.keys() <= set(PARTS)
    if not is_whole or not all(isinstance(x, str) for x in (*changed, *unused, *code.values())):
        raise UsageError("changed or parts is of the wrong type")


def _own_copy(folder: RunFolder) -> dict[str, Any]:
    """The settings as they were last written. Empty if that record is lost."""
    try:
        written = files.read_json(folder.records / _OWN_COPY)
    except (FileNotFoundError, UsageError):
        return {}
    return migration.upgrade_settings(written, written.pop("format_version", 1))


def _put_back(name: str, folder: RunFolder) -> str:
    written = _own_copy(folder)
    return f'; put back "{name}": {json.dumps(written[name])}' if name in written else ""


def _check_not_edited(settings: Settings, folder: RunFolder) -> None:
    """A person may change a budget or a logging period, but not what makes the run what it is."""
    written, values = _own_copy(folder), vars(settings)
    for name in LEARNING_NAMES:
        if written.get(name, values[name]) != values[name]:
            raise UsageError(
                f"{folder.settings_file}: {name} has been changed, which would make it another "
                f"run{_put_back(name, folder)}"
            )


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
