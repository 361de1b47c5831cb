"""--help and docs/flags.md, both from the settings' definitions."""

import textwrap

from settings import GROUPS, NETWORKS, PRESETS, SPECS, Spec, show

_USAGE = """\
qarcade: DQN-family agents for Atari in TensorFlow graph mode.

  python main.py --mode=train --double --dueling    train, or continue, a Pong agent
  python main.py --mode=play                        record it playing

Precedence: defaults, --preset, --flagfile=FILE, the command line. --noNAME turns a switch off.
Counts may be typed 1e6, 1_000_000, 500k or 1M. In brackets: the unit, and the value under the
default preset, fast."""


def help_text() -> str:
    lines = [_USAGE]
    for group in GROUPS:
        lines += ["", f"{group.__doc__}:"]
        for spec in _specs(group):
            facts = "; ".join(filter(None, [spec.unit, _value(spec, "fast")]))
            text = _description(spec) + (f" [{facts}]" if facts else "")
            start = f"  --{spec.name}".ljust(27)
            lines += textwrap.wrap(text, 100, initial_indent=start, subsequent_indent=" " * 27)
    return "\n".join(lines)


def markdown() -> str:
    lines = [
        "# Flags",
        "",
        "Generated from `settings.py` by `make docs`. Precedence: defaults, `--preset`,",
        "`--flagfile`, the command line. With no `--preset` you get the `fast` column (`classic`",
        "for vector observations), and the default where that is blank. `--noNAME` turns a switch",
        "off, and counts may be typed 500k, 1M or 1e6.",
        "",
        "In `--layers`, `32@8x8/4` is 32 filters of 8x8 at stride 4, and `512` is a dense layer.",
        "",
        "| `--network` | `--layers` |",
        "|---|---|",
        *(f"| `{name}` | `{layers}` |" for name, layers in NETWORKS.items()),
    ]
    for group in GROUPS:
        lines += ["", f"## {group.__doc__}", ""]
        lines += ["| Flag | Meaning | Unit | Range | Default | fast | classic |", "|---" * 7 + "|"]
        for spec in _specs(group):
            limits = "{:g} to {:g}".format(*spec.within) if spec.kind in (int, float) else ""
            tuned = [_value(spec, p) * (spec.name in PRESETS[p]) for p in ("fast", "classic")]
            cells = [f"`--{spec.name}`", _description(spec), spec.unit, limits, show(spec.default)]
            lines.append(f"| {' | '.join(cells + tuned)} |")
    return "\n".join(lines) + "\n"


def _specs(group: type) -> list[Spec]:
    return [spec for spec in SPECS.values() if spec.group is group]


def _description(spec: Spec) -> str:
    choices = f": {', '.join(spec.choices)}" if spec.choices else ""
    return spec.help + choices + (f" (in {', '.join(spec.modes)})" if spec.modes else "")


def _value(spec: Spec, preset: str) -> str:
    return show(PRESETS[preset].get(spec.name, spec.default))
