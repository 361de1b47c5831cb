"""--help and docs/flags.md, both from the settings' definitions."""

import textwrap
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from settings import GROUPS, SPECS, Spec, show

_USAGE = """\
qarcade: deep reinforcement learning for Atari and Gymnasium, in TensorFlow graph mode.

  python main.py --mode=train --double --dueling    train, or continue, a Pong agent
  python main.py --mode=play                        record videos of the agent playing

Settings come from the defaults, then --preset, then --flagfile=FILE, then the command line, and
each overrides those before it. --noNAME turns a switch off. Counts may be typed as 1e6, 1_000_000,
500k or 1M. The brackets after a flag give its unit, if any, and its value under `fast`, the default
preset for Atari. --dry_run shows the settings that a command would use, without running it."""


@dataclass(frozen=True)
class Catalogue:
    """What the agent's tables offer."""

    choices: Mapping[str, tuple[str, ...]]  # For the settings that name a part.
    presets: Mapping[str, Mapping[str, Any]]
    layers: Mapping[str, str]  # Of each --network.

    def description(self, spec: Spec) -> str:
        names = self.choices.get(spec.name, spec.choices)
        modes = f" (in {', '.join(spec.modes)})" if spec.modes else ""
        formula = f". Auto is {spec.formula}" if spec.formula else ""
        return spec.help + (f". One of: {', '.join(names)}" if names else "") + formula + modes

    def value(self, spec: Spec, preset: str) -> str:
        return show(self.presets[preset].get(spec.name, spec.default))


def help_text(catalogue: Catalogue) -> str:
    lines = [_USAGE]
    for group in GROUPS:
        lines += ["", f"{group.__doc__}:"]
        for spec in _specs(group):
            facts = "; ".join(filter(None, [spec.unit, catalogue.value(spec, "fast")]))
            text = catalogue.description(spec) + (f" [{facts}]" if facts else "")
            start = f"  --{spec.name} ".ljust(27)
            lines += textwrap.wrap(text, 100, initial_indent=start, subsequent_indent=" " * 27)
    return "\n".join(lines)


def markdown(catalogue: Catalogue) -> str:
    lines = [
        "# Flags",
        "",
        "Generated from `settings.py` by `make docs`. A run's settings are the defaults, then its",
        "[preset](algorithms.md#presets), then `--flagfile`, then the command line. A flag changes",
        "only its own setting. A setting that is then `auto` is filled in by its formula.",
        "`--dry_run` prints each value and where it came from.",
        "",
        "With no `--preset`, DQN gets the `fast` column on Atari and `classic` on vectors and",
        "grids, and the default where that is blank. `--noNAME` turns a switch off, and counts",
        "may be typed 500k, 1M or 1e6.",
        "",
        "In `--layers`, `32@8x8/4` is 32 filters of 8x8 at stride 4, and `512` is a dense layer.",
        "",
        "| `--network` | `--layers` |",
        "|---|---|",
        *(f"| `{name}` | `{layers}` |" for name, layers in catalogue.layers.items()),
    ]
    for group in GROUPS:
        lines += ["", f"## {group.__doc__}", ""]
        lines += ["| Flag | Meaning | Unit | Range | Default | fast | classic |", "|---" * 7 + "|"]
        for spec in _specs(group):
            limits = " to ".join(map(_limit, spec.within)) if spec.kind in (int, float) else ""
            tuned = [
                catalogue.value(spec, p) * (spec.name in catalogue.presets[p])
                for p in ("fast", "classic")
            ]
            cells = [
                f"`--{spec.name}`",
                catalogue.description(spec),
                spec.unit,
                limits,
                show(spec.default),
            ]
            lines.append(f"| {' | '.join(cells + tuned)} |")
    return "\n".join(lines) + "\n"


def _specs(group: type) -> list[Spec]:
    return [spec for spec in SPECS.values() if spec.group is group]


def _limit(number: float) -> str:
    """Short where that is exact, and otherwise with every digit."""
    return f"{number:g}" if float(f"{number:g}") == number else f"{number:,}"
