"""Settings' names and values as people type them."""

import difflib
import re
from decimal import Decimal
from typing import Any

from settings import SPECS, UsageError, check_value

_BOOLEANS = dict.fromkeys(["true", "t", "yes", "y", "on", "1"], True) | dict.fromkeys(
    ["false", "f", "no", "n", "off", "0"], False
)
_NUMBER = re.compile(r"([+-]?(?:\d+\.?\d*|\.\d+)(?:e[+-]?\d{1,3})?) ?([km]?)", re.ASCII)
_GROUPED = re.compile(r"[1-9]\d{0,2}([, '\u00a0\u202f])\d{3}(\1\d{3})*")
_MULTIPLES = {"": 1, "k": 1000, "m": 1_000_000}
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


def respell_name(name: str) -> str:
    """Learning-Rate means learning_rate."""
    return name.lower().replace("-", "_")


def nearest_names(unknown: str, prefix: str = "") -> str:
    if (ours := _OURS.get(unknown)) == "run_dir":
        return f"the same command resumes its run, and so does {prefix}run_dir=FOLDER"
    if ours:
        return f"here that is {prefix}{ours}"
    nearest = [prefix + name for name in difflib.get_close_matches(unknown, SPECS, n=3)]
    return f"nearest: {', '.join(nearest)}" if nearest else "see --help"


def parse_value(name: str, text: str) -> Any:
    spec, word = SPECS[name], text.strip().lower()
    value: Any = text
    if spec.optional and word in ("auto", "none") and word not in spec.choices:
        value = None
    elif spec.kind is bool:
        if word not in _BOOLEANS:
            raise UsageError(f"--{name}={text[:60]!r} is neither true nor false")
        value = _BOOLEANS[word]
    elif spec.kind is not str:
        value = parse_number(name, text, whole=spec.kind is int)
    elif spec.choices or spec.names_a_part:
        value = word
    elif "\0" in text:
        raise UsageError(f"--{name} holds a NUL character")
    check_value(spec, value)
    return value


def parse_number(name: str, text: str, whole: bool) -> int | float:
    """Takes 1e6, 1_000_000, 500k and 1M, and for counts 1,000,000."""
    word = text.strip().lower().replace("\u2212", "-")
    if whole and (grouped := _GROUPED.fullmatch(word)):
        word = word.replace(grouped[1], "")
    match = _NUMBER.fullmatch(re.sub(r"(?<=\d)_(?=\d)", "", word)) if len(word) < 60 else None
    if not match:
        examples = "250000, 250k or 2.5e5" if whole else "0.001 or 1e-3"
        raise UsageError(f"--{name}={text[:60]!r} is not a number like {examples}")
    number = Decimal(match[1]) * _MULTIPLES[match[2]]
    if whole and number != number.to_integral_value():
        raise UsageError(f"--{name}={text!r} is not a whole number")
    return int(number) if whole else float(number)
