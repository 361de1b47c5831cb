"""Settings' names and values as people type them."""

import difflib
import re
from decimal import Decimal
from typing import Any

from settings import PARTS, SPECS, Spec, UsageError, check_value, show

_BOOLEANS = dict.fromkeys(["true", "t", "yes", "y", "on", "1"], True) | dict.fromkeys(
    ["false", "f", "no", "n", "off", "0"], False
)
_NUMBER = re.compile(r"([+-]?(?:\d+\.?\d*|\.\d+)(?:e[+-]?\d{1,3})?) ?([km]?)", re.ASCII)
_GROUPED = re.compile(r"[1-9]\d{0,2}([, '\u00a0\u202f])\d{3}(\1\d{3})*")
_GROUPED_BY_POINTS = re.compile(r"[+-]?[1-9]\d{0,2}(\.\d{3})+", re.ASCII)
_MULTIPLES = {"": 1, "k": 1000, "m": 1_000_000}
_SECONDS_IN = {"seconds": 1, "minutes": 60, "hours": 3600, "days": 86_400}
_DURATION = re.compile(r"(\d{1,12}(?:\.\d{0,12})?|\.\d{1,12}) ?([a-z]+)", re.ASCII)
# What other trainers call our settings.
_OTHER_WORDS = {
    "steps": "total_timesteps timesteps n_timesteps num_timesteps max_steps training_steps t_max",
    "replay_size": "buffer_size memory_size replay_capacity replay_buffer_size memory_capacity",
    "learning_rate": "lr",
    "discount": "gamma",
    "env": "game env_id env_name environment environment_name game_name",
    "run_dir": "resume load restore",
    "num_envs": "n_envs",
    "rollout_steps": "n_steps num_steps",
    "rollout_epochs": "n_epochs update_epochs",
    "target_update_freq": "target_update_interval target_network_frequency target_update_period",
    "target_tau": "tau",
    "train_freq": "train_frequency update_period",
    "epsilon_final": "exploration_final_eps end_e epsilon_train",
    "epsilon_start": "exploration_initial_eps start_e",
    "learning_starts": "min_replay_history",
    "entropy_weight": "ent_coef",
    "value_weight": "vf_coef",
    "ppo_clip": "clip_range clip_coef",
    "algorithm": "algo",
}
_OURS = {word: name for name, words in _OTHER_WORDS.items() for word in words.split()}
_NAMES = (*PARTS, "preset", "picture_network", "vector_network")


def respell_name(name: str) -> str:
    """Learning-Rate means learning_rate."""
    return name.lower().replace("-", "_")


def nearest_names(unknown: str, prefix: str = "") -> str:
    if (ours := _OURS.get(unknown)) == "run_dir":
        return f"the same command resumes its run, and so does {prefix}run_dir=FOLDER"
    if ours:
        return f"qarcade calls it {prefix}{ours}"
    nearest = [prefix + name for name in difflib.get_close_matches(unknown, SPECS, n=3)]
    return f"nearest: {', '.join(nearest)}" if nearest else "see --help"


def parse_value(name: str, text: str) -> Any:
    spec, word = SPECS[name], text.strip().lower()
    value: Any = text
    if spec.optional and word in ("auto", "none") and word not in spec.choices:
        value = "" if word == "none" and name in ("eval_wrappers", "eval_env_kwargs") else None
    elif spec.kind is bool:
        if word not in _BOOLEANS:
            raise UsageError(f"--{name}={text[:60]!r} is neither true nor false")
        value = _BOOLEANS[word]
    elif spec.kind is not str:
        _check_duration(spec, word)
        _check_not_a_fragment(spec, word)
        value = parse_number(name, text, whole=spec.kind is int)
    elif spec.choices or (name in _NAMES and ":" not in word):
        value = word
    elif "\0" in text:
        raise UsageError(f"--{name} holds a NUL character")
    check_value(spec, value)
    return value


def parse_number(name: str, text: str, whole: bool) -> int | float:
    """Takes 1e6 and 1_000_000, and for whole numbers also 500k, 1M and 1,000,000."""
    word = text.strip().lower().replace("\u2212", "-")
    if whole and (grouped := _GROUPED.fullmatch(word)):
        word = word.replace(grouped[1], "")
    _check_points(name, word[:60], whole)
    match = _NUMBER.fullmatch(re.sub(r"(?<=\d)_(?=\d)", "", word)) if len(word) < 60 else None
    if not match:
        examples = "250000, 250k or 2.5e5" if whole else "0.001 or 1e-3"
        raise UsageError(f"--{name}={text[:60]!r} is not a number like {examples}")
    number = Decimal(match[1]) * _MULTIPLES[match[2]]
    if match[2] and not whole:  # In a rate or a weight, m is more likely to mean milli.
        readings = [number / 10**9, number] if match[2] == "m" else [number]
        plain = " or ".join(show(float(reading)) for reading in readings)
        raise UsageError(f"--{name}={word}: only counts take k or M; write {plain}")
    if whole and number != number.to_integral_value():
        raise UsageError(f"--{name}={text!r} is not a whole number")
    return int(number) if whole else float(number)


def _check_points(name: str, word: str, whole: bool) -> None:
    """In much of the world, 100.000 is a hundred thousand."""
    if not _GROUPED_BY_POINTS.fullmatch(word):
        return
    thousands = int(word.replace(".", ""))
    if word.count(".") > 1 or (whole and not word.endswith(".000")):
        raise UsageError(
            f"--{name}={word}: a dot is a decimal point, not a thousands separator; write "
            f"{thousands}"
        )
    # Decimals such as 1.234 are ordinary, and so is 1.000 for a setting that cannot be 1000.
    if whole or (word.endswith("0") and _allows(SPECS[name], thousands)):
        raise UsageError(f"--{name}={word} is ambiguous; write {thousands} or {show(float(word))}")


def _allows(spec: Spec, number: float) -> bool:
    return spec.within[0] <= number <= spec.within[1]


def _check_duration(spec: Spec, word: str) -> None:
    """5m could be five minutes or five million."""
    if spec.unit not in _SECONDS_IN or not (match := _DURATION.fullmatch(word)):
        return
    advice = "a plain number"
    for unit, seconds in _SECONDS_IN.items():
        if unit.startswith(match[2]) or match[2] in (f"{unit[:3]}s", f"{unit[0]}r"):
            plain = float(match[1]) * seconds / _SECONDS_IN[spec.unit]
            advice = f"{show(plain)} for {match[1]} {unit}"
    raise UsageError(f"--{spec.name}={word[:60]}: {spec.unit} take no suffix; write {advice}")


def _check_not_a_fragment(spec: Spec, word: str) -> None:
    """A list splits 100,000 and 0,001 at the comma. Only seeds are padded with zeros on purpose."""
    if re.fullmatch(r"0\d+", word) and not spec.name.endswith("seed"):
        raise UsageError(
            f"--{spec.name}={word[:60]} starts with a zero; write numbers like 100000 or 0.001, "
            "because in a list a comma separates values"
        )
