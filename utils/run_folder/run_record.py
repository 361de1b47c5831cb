"""settings.json and status.json."""

import dataclasses
import importlib.metadata
import platform
import time
import uuid
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any

from settings import Settings, UsageError
from utils.run_folder.layout import RunFolder
from utils.system import files

FORMAT_VERSION = 1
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
    run_id: str = field(default_factory=lambda: uuid.uuid4().hex[:12])
    created: float = field(default_factory=time.time)
    versions: dict[str, str] = field(default_factory=library_versions)

    def write(self, folder: RunFolder) -> None:
        about = {"id": self.run_id, "created": self.created, "named_by": self.named_by}
        header = {"format_version": FORMAT_VERSION, "versions": self.versions, "run": about}
        files.write_json(folder.settings_file, header | dataclasses.asdict(self.settings))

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
            versions, about = dict(values.pop("versions")), values.pop("run")
            if version != FORMAT_VERSION or not about["id"].isalnum():
                raise ValueError("bad format_version or run id")
            if unknown := values.keys() - {f.name for f in dataclasses.fields(Settings)}:
                raise UsageError(f"unknown setting {min(unknown)!r}, perhaps of a newer qarcade")
            created = float(about["created"])
            return cls(Settings(**values), about["named_by"], about["id"], created, versions)
        except UsageError as error:
            raise UsageError(f"{path}: {error}") from None
        except (KeyError, TypeError, ValueError, AttributeError) as error:
            raise UsageError(f"{path} is damaged: {error!r}") from None


def write_status(folder: RunFolder, state: str, step: int, **details: Any) -> None:
    updated = datetime.now(UTC).isoformat()
    status = {"state": state, "step": step, "updated": updated} | details
    files.write_json(folder.status_file, status, durable=state != "running")


def read_status(folder: RunFolder) -> dict[str, Any]:
    """Empty where it is missing or damaged: nothing that matters lives only here."""
    try:
        status = files.read_json(folder.status_file)
        status["time"] = datetime.fromisoformat(status["updated"]).timestamp()
        return status | {"step": int(status["step"]), "state": str(status["state"])}
    except (OSError, UsageError, KeyError, TypeError, ValueError, OverflowError):
        return {}
