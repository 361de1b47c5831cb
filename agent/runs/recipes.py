"""What a saved run's settings amount to, for the console, lists and reports. Imports no part."""

from agent.envs import ids
from agent.runs import methods, rules, users_parts
from settings import LEARNING_NAMES
from utils.report.recipe import Recipe
from utils.run_folder.run_record import RunRecord


def explain(record: RunRecord) -> Recipe:
    s = record.settings
    values = {name: getattr(s, name) for name in LEARNING_NAMES}
    if users_parts.among(values):
        unused = record.parts.get("unused", ())
        for name, digest in record.parts.get("code", {}).items():
            values[name] += f"@{digest[:6]}"  # Two versions of a class are two recipes.
    else:
        rules.check(s)
        unused = rules.unused_by_variant(s)
    left_out = {"env", "seed", "picture_network", "vector_network", "spaces", *unused}
    in_use = {name: value for name, value in values.items() if name not in left_out}
    departures = {n: in_use[n] for n in record.changed if n in in_use and n != "algorithm"}
    rom, found = ids.rom_of(s.env), methods.techniques(s, in_use)
    paragraph = methods.paragraph(s, in_use, found, atari=bool(rom))
    return Recipe(in_use, departures, rom, tuple(x.name for x in found), paragraph)
