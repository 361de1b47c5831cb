"""Which settings may be combined, and which a given run makes no use of."""

from collections.abc import Mapping
from typing import Any

from agent.algorithms import ALGORITHMS, needs_of
from agent.envs.preprocessing import parse_crop
from agent.networks.heads import HEADS
from agent.networks.network import layers_of
from agent.networks.optimizers import OPTIMIZERS
from agent.networks.torsos import TORSOS
from agent.runs.presets import PRESETS
from settings import Settings, UsageError, check_choice, field_names
from utils.cli.flag_help import Catalogue

# The settings that name a part, and the table that each is looked up in.
TABLES: dict[str, Mapping[str, Any]] = {
    "preset": PRESETS,
    "algorithm": ALGORITHMS,
    "head": HEADS,
    "network": TORSOS,
    "optimizer": OPTIMIZERS,
}


def catalogue() -> Catalogue:
    return Catalogue(
        choices={name: tuple(table) for name, table in TABLES.items()},
        presets=PRESETS,
        layers={name: torso.layers for name, torso in TORSOS.items()},
    )


def check_names(values: Mapping[str, Any]) -> None:
    for name, table in TABLES.items():
        if name in values:
            check_choice(name, values[name], table)


def check(s: Settings) -> None:
    """Raises a UsageError unless these settings can make a run."""
    check_names(vars(s))
    for name in ("layers", "lr_steps", "per_beta_steps", "epsilon_steps"):
        if getattr(s, name) is None:
            raise UsageError(f"{name} is auto, where a run has a settled value")
    layers_of(s)
    parse_crop(s.crop)
    refusals = [
        *needs_of(s).refusals,
        (
            s.output_relu and "output_relu" not in field_names(HEADS[s.head]),
            "--output_relu is for --head=scalar",
        ),
        (
            s.frame_differences and TORSOS[s.network].has_stem,
            f"--frame_differences needs a plain first layer, which {s.network} has not",
        ),
        (s.v_min >= s.v_max, "--v_min must be below --v_max"),
        (
            not s.eval_freq and (s.target_score is not None or s.patience > 0),
            "--target_score and --patience need evaluations; set --eval_freq",
        ),
    ]
    for refused, reason in refusals:
        if refused:
            raise UsageError(reason)


def unused_by_variant(s: Settings) -> list[str]:
    """Giving one of these is allowed, so that variants can share flags."""
    of_any_algorithm = [name for kind in ALGORITHMS.values() for name in kind.needs(s).settings]
    of_any_algorithm += ["advantage_learning", "advantage_learning_final"]
    own = needs_of(s).settings
    uses = [(name in own, name) for name in dict.fromkeys(of_any_algorithm)]
    for table, chosen in ((HEADS, s.head), (OPTIMIZERS, s.optimizer)):
        of_any = dict.fromkeys(name for kind in table.values() for name in field_names(kind))
        uses += [(name in field_names(table[chosen]), name) for name in of_any]
    finals = {s.q_lambda_final, s.advantage_learning_final, s.ppo_clip_final}
    uses += [
        (s.per, "per_alpha per_beta per_beta_steps"),
        (s.noisy, "noisy_sigma"),
        (s.scale_rewards, "reward_unit"),
        (s.reward_clip != 1 or s.scale_rewards, "prize_weight"),
        (s.penalty_weight < 1, "penalty_steps"),
        (s.munchausen, "munchausen_temperature munchausen_scale munchausen_clip"),
        (s.dueling or HEADS[s.head].is_policy, "split_streams"),
        (s.recurrent, "recurrent_units"),
        (s.lr_schedule != "constant" or finals != {None}, "lr_steps"),
        (s.lr_schedule != "constant", "lr_final_share"),
        (s.lr_schedule == "exponential", "lr_stairs"),
    ]
    return _unused(uses)


def unused_by_env(atari: bool, images: bool) -> list[str]:
    uses = [
        (images, "frame_size crop grey resize pixel_divisor frame_differences pooled_filters"),
        (atari, "noop_max full_action_space life_terminal auto_fire"),
        (atari and images, "max_pool pool_steps"),
        (not atari, "observation action_masks"),
    ]
    return _unused(uses)


def _unused(uses: list[tuple[bool, str]]) -> list[str]:
    return [name for used, names in uses if not used for name in names.split()]
