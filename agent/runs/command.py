"""One invocation: its options, and the flags that describe a run."""

import dataclasses
import json
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

from agent.datasets.folder import normalized
from agent.runs import rules
from agent.user_code import parts
from settings import MODES, SPECS, Options, UsageError, check_value, show
from utils.cli import console
from utils.cli.values import nearest_names

_FLOYD: dict[str, Any] = dict(
    data_dir="/output", log_dir="/output", log_freq=500, log_console=False, save_model_freq=100
)


@dataclass(frozen=True)
class Command:
    """Modes read `options` and pass the rest on. This package settles `flags` into `Settings`,
    and nothing that trains or plays sees them."""

    options: Options
    flags: dict[str, Any]  # Only those that were given.

    @classmethod
    def parse(cls, given: Mapping[str, Any]) -> Self:
        """From flags as Python values, each of which is checked."""
        for name, value in given.items():
            if name not in SPECS:
                raise UsageError(f"there is no setting named {name!r}; {nearest_names(name)}")
            check_value(SPECS[name], value)
        rules.check_names(given)
        flags = (_FLOYD if given.get("floyd") else {}) | dict(given)
        flags |= _respelled(flags, "env_kwargs", "wrappers")
        flags |= _respelled(flags, "eval_env_kwargs", "eval_wrappers")
        if flags.get("dataset"):
            flags["dataset"] = normalized(flags["dataset"])
        if "actions" in flags:
            flags["actions"] = ",".join(flags["actions"].replace(",", " ").split())
        options = {name: flags.pop(name) for name in list(flags) if SPECS[name].group is Options}
        return cls(Options(**options), flags)

    def with_flags(self, **flags: Any) -> Self:
        """A name such as `head.tau` sets one of the own settings of a user's part."""
        merged = self.flags | {name: x for name, x in flags.items() if "." not in name}
        for name in (name for name in flags if "." in name):
            flag, _, own = name.partition(".")
            if not parts.is_users(merged.get(flag) or ""):
                raise UsageError(f"{name} needs --{flag}=module:Class")
            kind, values = parts.split(flag, merged[flag])
            merged[flag] = parts.join(kind, values | {own: flags[name]})
        rules.check_names(merged)
        return dataclasses.replace(self, flags=merged)

    def with_options(self, **options: Any) -> Self:
        return dataclasses.replace(self, options=dataclasses.replace(self.options, **options))

    def line(self) -> str:
        """As it could be typed."""
        given = self._given_options() | self.flags
        return console.quoted(["qarcade", *(f"--{name}={show(x)}" for name, x in given.items())])

    def unused_options(self) -> list[str]:
        """Those that this mode ignores. They are allowed, so that modes can share a flagfile."""
        options, given = self.options, self._given_options()
        unused = [name for name in given if options.mode not in (SPECS[name].modes or MODES)]
        return unused + ["run_name"] * bool(options.run_name and options.run_dir)

    def _given_options(self) -> dict[str, Any]:
        return {name: x for name, x in vars(self.options).items() if x != SPECS[name].default}


def _respelled(flags: dict[str, Any], kwargs: str, wrappers: str) -> dict[str, str]:
    """One spelling, so that a run is found again however the JSON is spaced or ordered."""
    if not flags.get(kwargs) and not flags.get(wrappers):
        return {}
    from agent.envs import making  # Gymnasium is slow to import, and --help needs none.

    respelled = {}
    if flags.get(kwargs):
        parsed = making.parse_kwargs(flags[kwargs])
        respelled[kwargs] = json.dumps(parsed, sort_keys=True) if parsed else ""
    if flags.get(wrappers):
        respelled[wrappers] = " ".join(map(str, making.parse_wrappers(flags[wrappers])))
    return respelled
