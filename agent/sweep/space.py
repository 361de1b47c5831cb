"""From --search flags to the distributions that Optuna draws from."""

import math
import re
from typing import Any

import optuna

from agent.runs import rules
from agent.sweep.grid import parse_one, parse_values, split_line
from settings import LEARNING_NAMES, SPECS, UsageError

Space = dict[str, optuna.distributions.BaseDistribution]
_RANGE = re.compile(r"(?P<low>.+?)\s*\.\.\s*(?P<high>[^:]+)(?::\s*(?P<scale>.*))?")


def parse_space(text: str) -> Space:
    """Each line is NAME=LOW..HIGH, NAME=LOW..HIGH:log or NAME=VALUE,VALUE."""
    space: Space = {}
    for line in text.split("\n"):
        name, listed = split_line("search", line)
        if name.partition(".")[0] not in LEARNING_NAMES or name in ("env", "seed"):
            raise UsageError(
                f"--search: {name} is not a setting of how an agent learns; search hyperparameters "
                "such as learning_rate, and give the env, seed and budget as ordinary flags"
            )
        match = _RANGE.fullmatch(listed.strip()) if _is_a_number(name) else None
        if not match:
            choices = tuple(dict.fromkeys(parse_values("search", name, listed)))
            for choice in choices:
                rules.check_names({name: choice})
            space[name] = optuna.distributions.CategoricalDistribution(choices)
            continue
        if "..." in listed:  # 0...5 could end at 5 or at .5.
            raise UsageError(f"--search={name}: write a range with two dots, as in 0..0.5")
        low, high = (parse_one(name, match[end]) for end in ("low", "high"))
        if (scale := (match["scale"] or "").strip().lower()) not in ("", "log"):
            raise UsageError(f"--search={name}: a range may end in :log, not :{scale[:20]}")
        if not {type(low), type(high)} <= {int, float} or low >= high or (scale and low <= 0):
            raise UsageError(
                f"--search={name}: a range must rise from low to high, and with :log both ends "
                "must be above 0"
            )
        kinds = optuna.distributions
        kind = kinds.IntDistribution if type(low) is type(high) is int else kinds.FloatDistribution
        space[name] = kind(low, high, log=bool(scale))
    return space


def _is_a_number(name: str) -> bool:
    """A part's own setting may be one."""
    return name not in SPECS or SPECS[name].kind in (int, float)


def as_flags(drawn: dict[str, Any], space: Space) -> dict[str, Any]:
    """A draw from a range is rounded, to keep runs' names short."""
    flags = {name: drawn[name] for name in space}
    for name, kind in space.items():
        if isinstance(kind, optuna.distributions.FloatDistribution):
            digits = 3 + max(0, round(math.log10(abs(flags[name]) / (kind.high - kind.low) or 1)))
            flags[name] = min(max(float(f"{flags[name]:.{digits}g}"), kind.low), kind.high)
    return flags
