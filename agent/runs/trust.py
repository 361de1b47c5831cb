"""A run folder is data. This is the one place that decides what it may have us import.

A run that is the user's own (utils/run_folder/ownership.py) opens as it is. Any other needs every
setting that names code, or hands arguments to it, on the command line.
"""

from collections.abc import Mapping
from typing import Any

from agent.runs import users_parts
from settings import UsageError
from utils.cli import console
from utils.run_folder import ownership
from utils.run_folder.layout import RunFolder
from utils.run_folder.run_record import RunRecord


def check_named_code(record: RunRecord, flags: Mapping[str, Any], folder: RunFolder) -> None:
    code = record.named_code
    if not code or ownership.is_own(folder, record.identity):
        return
    given = {**flags, **users_parts.load(flags, bool(record.settings.onednn))}
    if "env" in code:  # Its spelling may differ, once the command line has named the module.
        named_module = given.get("env", "").partition(":")[0].strip()
        given["env"] = code["env"] if named_module == code["env"].partition(":")[0] else None
    given |= {n: x for n, x in code.items() if n.startswith("eval_") and n in flags}  # Replaced.
    if missing := [f"--{name}={x}" for name, x in code.items() if given.get(name) != x]:
        raise UsageError(
            f"{folder.root} is not recorded as yours, and a run folder may not run code. If you "
            f"trust what it names, add {console.quoted(missing)}"
        )
