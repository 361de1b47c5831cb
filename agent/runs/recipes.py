"""What a saved run's settings amount to, for lists and reports."""

import functools
import operator
from typing import Any

from agent.envs import ids
from agent.runs import rules
from agent.runs.layering import Traits, apply_preset
from settings import LEARNING_NAMES, Settings, Variant, field_names
from utils.report.recipe import Recipe

_NAMES = tuple(name for name in LEARNING_NAMES if name != "seed")
_VALUES = operator.attrgetter(*_NAMES, "steps")
_VARIANT = [name for name in field_names(Variant) if name != "n_step"]
# The env's spaces settle these, unless a flag did.
_FROM_THE_ENV = ("observation", "action_masks", "normalize")


def explain(settings: Settings) -> Recipe:
    return _explain(_VALUES(settings))


@functools.cache  # Many runs differ only in their seed.
def _explain(values: tuple[Any, ...]) -> Recipe:
    s = Settings(**dict(zip((*_NAMES, "steps"), values, strict=True)))
    rules.check(s)
    left_out = {"env", *rules.unused_by_variant(s)}
    in_use = {name: getattr(s, name) for name in _NAMES if name not in left_out}
    atari = ids.parse(s.env) if ids.rom_of(s.env) else None
    called_for = {name: getattr(s, name) for name in _FROM_THE_ENV}
    called_for |= dict(network="grid", layers=s.layers) if s.network == "grid" else {}
    convolves = "@" in (s.layers or "") or s.network == "impala"
    kind = "picture" if convolves or (atari and not atari.ram) else "vector"
    kind = "grid" if s.network == "grid" else kind
    traits = Traits(kind, bool(atari), called_for, bool(atari and atari.deterministic))

    preset = apply_preset({"preset": s.preset, "steps": s.steps}, traits)
    # What follows from the variant, such as PQN's layer norm, goes without saying.
    variant = {name: getattr(s, name) for name in _VARIANT}
    implied = apply_preset({"preset": s.preset, "steps": s.steps} | variant, traits)
    autos = dict(frame_skip=1, sticky=0.0, grey="none")
    autos |= dict(frame_skip=atari.frame_skip, sticky=atari.sticky, grey="ale") if atari else {}
    usual = autos | {name: x for name, x in vars(implied).items() if x is not None}
    usual |= {name: getattr(preset, name) for name in _VARIANT if name != "head"}
    usual["head"] = apply_preset({"preset": s.preset, "algorithm": s.algorithm}, traits).head
    departures = {
        name: value
        for name, value in in_use.items()
        if value not in (usual.get(name), None) and name != "algorithm"
    }
    return Recipe(in_use, departures, atari.rom if atari else "")
