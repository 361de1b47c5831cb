"""A new run's settings: the defaults, then a preset, then the flags, and then the formulas."""

from collections.abc import Mapping
from dataclasses import dataclass
from types import SimpleNamespace
from typing import Any, cast

from agent.algorithms import ALGORITHMS
from agent.datasets import its_env
from agent.datasets.folder import Dataset
from agent.envs import ids
from agent.envs.base import EnvSettings, EnvSpec
from agent.envs.facts import EnvFacts
from agent.runs import rules, users_parts
from agent.runs.formulas import FORMULAS, wants_onednn
from agent.runs.presets import PRESETS, algorithm_for, for_algorithm, for_env
from settings import LEARNING_NAMES, SPECS, Settings, UsageError, field_names, pick

_DEFAULTS = {name: SPECS[name].default for name in field_names(Settings)}


@dataclass(frozen=True)
class Resolved:
    settings: Settings
    spec: EnvSpec
    sources: dict[str, str]  # For each setting: default, the preset, flag, or its formula.
    changed: list[str]  # The learning flags whose values it would not have had anyway.


def resolve(flags: Mapping[str, Any]) -> Resolved:
    implied = _implied_by_dataset(flags)
    flags = implied | dict(flags)
    usual_env = PRESETS.get(flags.get("preset") or "", {}).get("env", Settings.env)
    env_id = ids.parse(flags.get("env", usual_env))
    flags |= {"env": env_id.canonical} if "env" in flags else {}
    how = {name: flags[name] for name in EnvFacts.DEPENDS_ON if name in flags}
    how["env"] = env_id.canonical
    rules.check_for_env(flags | {"env": env_id.canonical}, atari=bool(env_id.rom))
    env = EnvFacts.of(EnvSettings(**how), may_step=not _is_offline(flags))
    onednn = wants_onednn(env) if flags.get("onednn") is None else flags["onednn"]
    flags |= users_parts.load(flags, onednn)

    preset = _preset(flags, env)
    usual = _DEFAULTS | PRESETS[preset]
    if env.fixed_count:
        if flags.get("num_envs", env.fixed_count) != env.fixed_count:
            raise UsageError(
                f"num_envs={flags['num_envs']} is not possible, as this env holds "
                f"{env.fixed_count} envs; leave num_envs out, or pass a function that makes a "
                "single env"
            )
        usual["num_envs"] = env.fixed_count
    values: dict[str, Any] = usual | flags | {"preset": preset}
    sources = dict.fromkeys(values, "default") | dict.fromkeys(PRESETS[preset], f"preset {preset}")
    sources |= {"num_envs": "the env"} if env.fixed_count else {}
    sources |= dict.fromkeys(flags, "flag") | dict.fromkeys(implied, "the dataset")
    if preset != flags.get("preset"):
        sources["preset"] = f"auto: {SPECS['preset'].formula}"
    for name, formula in FORMULAS.items():
        result = formula(cast(Settings, SimpleNamespace(**values)), env)
        usual[name] = result if usual[name] is None else usual[name]
        if values[name] is None:
            values[name], sources[name] = result, f"auto: {SPECS[name].formula}"

    settings = Settings(**values)
    spec = env.spec(pick(EnvSettings, settings))
    rules.check_new(settings, spec, sources)
    changed = [n for n in LEARNING_NAMES if n in flags and values[n] != usual[n] and n != "preset"]
    return Resolved(settings, spec, sources, [name for name in changed if name not in implied])


def new_settings(flags: Mapping[str, Any]) -> tuple[Settings, EnvSpec]:
    resolved = resolve(flags)
    return resolved.settings, resolved.spec


def _implied_by_dataset(flags: Mapping[str, Any]) -> dict[str, Any]:
    if not flags.get("dataset"):
        rules.check_needs_no_dataset(flags)
        return {}
    implied = its_env.implied_flags(Dataset.open(flags["dataset"]), flags, _is_offline(flags))
    return {name: value for name, value in implied.items() if name not in flags}


def _is_offline(flags: Mapping[str, Any]) -> bool:
    ours = ALGORITHMS.ours.get(flags.get("algorithm", ""))
    return bool(flags.get("offline") or (ours and ours.is_offline))


def _preset(flags: Mapping[str, Any], env: EnvFacts) -> str:
    named = flags.get("preset") or for_env(env.kind, env.is_atari_screen, env.actions)
    usual = Settings.algorithm if flags.get("preset") else algorithm_for(env.actions)
    algorithm = flags.get("algorithm", usual)
    return for_algorithm(named, ALGORITHMS.nearest_of_ours(algorithm))
