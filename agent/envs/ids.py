"""Every spelling of an environment's name, resolved to one canonical id."""

import difflib
import functools
import pkgutil
import re
import sys
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import gymnasium as gym
from ale_py import roms

from agent.user_code.modules import import_user_module
from settings import NO_ENV, UsageError

RANDOM_SKIP = 0
# Envs that a Python program has handed us as functions, by the ids that they were given.
FACTORY_PREFIX = "python/"
FACTORIES: dict[str, Callable[..., Any]] = {}
_TWO_PLAYER_ROMS = {"combat", "joust", "maze_craze", "warlords"}
_ATARI = re.compile(
    r"(?:ale/)?(?P<game>.+?)(?P<ram>-ram)?(?P<skip>noframeskip|deterministic)?(?:-v(?P<v>\d+))?"
)
_SKIP_SUFFIXES = {None: "", "noframeskip": "NoFrameskip", "deterministic": "Deterministic"}


@dataclass(frozen=True)
class EnvId:
    canonical: str
    rom: str = ""  # Empty outside Atari.
    frame_skip: int = 1
    sticky: float = 0.0
    ram: bool = False


def parse(text: str) -> EnvId:
    """Imports the module of a `module:Id`."""
    module, name = split(text)
    if not module and name.lower() == NO_ENV:
        return EnvId(NO_ENV)
    if module in (None, "ale_py"):  # Gymnasium's way to name an Atari game.
        return _atari(name) or EnvId(_registered(name))
    import_user_module(module or "")
    return EnvId(f"{module}:{_registered(name, module)}")


def split(text: str) -> tuple[str | None, str]:
    """The module that `parse` would import, and the id within it."""
    module, colon, name = text.partition(":")
    return (module.strip(), name.strip()) if colon else (None, module.strip())


def game_of(text: str) -> str:
    """What all spellings of one game share. Imports no user's module."""
    atari = _atari(text.strip())
    return atari.rom if atari else re.sub(r"-v\d+$", "", split(text)[1].lower())


def rom_of(canonical: str) -> str:
    """Empty outside Atari. Imports no user's module."""
    try:
        atari = _atari(canonical)
    except UsageError:
        return ""
    return atari.rom if atari else ""


def has_version(text: str) -> bool:
    return bool(re.search(r"-v\d+$", text.strip(), re.IGNORECASE))


def selects(text: str, canonical: str) -> bool:
    """Whether --env=`text` picks a run of `canonical`: a bare name matches any spelling."""
    if not has_version(text):
        return game_of(text) == game_of(canonical)
    atari = _atari(text.strip())
    wanted = atari.canonical if atari else text.strip()
    return wanted.lower() in (canonical.lower(), canonical.lower().split(":")[-1])


@functools.cache
def _roms() -> dict[str, str]:
    return {_squash(rom): rom for rom in roms.get_all_rom_ids() if rom not in _TWO_PLAYER_ROMS}


def _squash(name: str) -> str:
    return re.sub(r"[^a-z0-9]", "", name.lower())


def _title(rom: str) -> str:
    return rom.title().replace("_", "")


def _atari(text: str) -> EnvId | None:
    match = _ATARI.fullmatch(text.lower())
    rom = _roms().get(_squash(match["game"])) if match else None
    # Blackjack-v1 is Gymnasium's card game, not the cartridge of that name.
    if (
        not match
        or not rom
        or ":" in text
        or (match["v"] not in (None, "0", "4", "5") and text in gym.registry)
    ):
        return None
    name = _title(rom) + (match["ram"] or "")
    version = match["v"] or ("4" if match["skip"] else "5")
    if version == "5" and not match["skip"]:
        return EnvId(f"ALE/{name}-v5", rom, 4, 0.25, bool(match["ram"]))
    if version not in ("0", "4"):
        raise UsageError(f"--env={text!r} does not exist; try ALE/{name}-v5, {name}NoFrameskip-v4")
    return EnvId(
        canonical=f"{name}{_SKIP_SUFFIXES[match['skip']]}-v{version}",
        rom=rom,
        frame_skip=_frame_skip(rom, match["skip"]),
        sticky=0.25 if version == "0" else 0.0,
        ram=bool(match["ram"]),
    )


def _frame_skip(rom: str, suffix: str | None) -> int:
    # Its lasers blink with a period of 4 frames, so Gym skipped 3 there, as the 2013 paper did.
    if (rom, suffix) == ("space_invaders", "deterministic"):
        return 3
    return 4 if suffix else RANDOM_SKIP


def _registered(text: str, module: str | None = None) -> str:
    if text.startswith(FACTORY_PREFIX):
        if text not in FACTORIES:
            raise UsageError(f"{text} was made by a function; from Python, pass that as env= again")
        return text
    others = {
        name: spec
        for name, spec in gym.registry.items()
        if "ale_py" not in str(spec.entry_point) or not rom_of(name)  # A user may register ALE too.
    }
    if text in others:
        return text
    matches = [name for name in others if text.lower() in (name.lower(), _unversioned(name))]
    if matches:
        return max(matches, key=lambda name: others[name].version or 0)
    names = {_unversioned(name): name for name in others}
    names |= {squashed: _title(rom) for squashed, rom in _roms().items()}
    stem = re.sub(r"^ale/|noframeskip|deterministic", "", _unversioned(text))
    nearest = [names[key] for key in difflib.get_close_matches(stem, names, n=3)]
    hint = f"; nearest: {', '.join(nearest)}" if nearest else "; try Pong or CartPole-v1"
    if not module:
        hint += f"; for an id that a package registers, give --env={_likely_module(text)}:{text}"
    raise UsageError(f"there is no environment named {text!r}{hint}")


def _likely_module(text: str) -> str:
    """An installed package that is named like the id's first word, or else a placeholder."""
    word = _squash(re.split(r"[-/]|(?<=[a-z])(?=[A-Z])", text)[0])
    start = _squash(re.split(r"[-/]", text)[0])
    wanted = [x for stem in (start, word) for x in (f"{stem}env", f"gym{stem}", f"{stem}gym", stem)]
    installed = {_squash(found.name): found.name for found in pkgutil.iter_modules()}
    names = (installed[name] for name in wanted if name in installed)
    return next((name for name in names if name not in sys.stdlib_module_names), "MODULE")


def _unversioned(name: str) -> str:
    return re.sub(r"-v\d+$", "", name.lower())
