"""Which settings may be combined, and which a given run makes no use of."""

from collections.abc import Mapping
from typing import Any

from agent.algorithms import ALGORITHMS, algorithm_of
from agent.algorithms.base import refuse
from agent.envs.base import EnvSpec
from agent.envs.preprocessing import parse_crop
from agent.networks.heads import HEADS
from agent.networks.layer_list import parse_layers
from agent.networks.optimizers import OPTIMIZERS
from agent.networks.torsos import TORSOS
from agent.runs.presets import PRESETS
from agent.user_code.parts import Table
from settings import NO_ENV, Settings, UsageError, check_choice, field_names
from utils.cli.flag_help import Catalogue

# The settings that name a part, and the table that each is looked up in.
TABLES: dict[str, Table[Any]] = {x.flag: x for x in (ALGORITHMS, HEADS, TORSOS, OPTIMIZERS)}
_NAMED: dict[str, Mapping[str, Any]] = {
    "preset": PRESETS,
    "picture_network": TORSOS.ours,
    "vector_network": TORSOS.ours,
}


def catalogue() -> Catalogue:
    choices = {name: (*table.ours, "module:Class") for name, table in TABLES.items()}
    return Catalogue(
        choices=choices | {name: tuple(x) for name, x in _NAMED.items()},
        presets=PRESETS,
        layers={name: torso.default_layers for name, torso in TORSOS.ours.items()},
    )


def check_names(values: Mapping[str, Any]) -> None:
    """Imports nothing."""
    for name, choices in _NAMED.items():
        if values.get(name) is not None:
            check_choice(name, values[name], choices)
    for name, table in TABLES.items():
        if values.get(name) is not None:
            table.check(values[name])


def check(s: Settings) -> None:
    """Raises a UsageError unless these settings can make a run."""
    check_names(vars(s))
    parse_layers(s.layers)
    parse_crop(s.crop)
    algorithm_of(s).check(s)
    check_needs_no_dataset({} if s.dataset else vars(s))
    has_no_env = s.env == NO_ENV
    refuse({
        f"{s.algorithm} learns only from its own latest play; with --dataset, use --algorithm=dqn, "
        "sac or bc": s.dataset and not algorithm_of(s).takes_datasets,
        "a run with no env cannot collect experience, so it needs --offline or an --env": (
            has_no_env and not s.offline
        ),
        "--target_score and --patience need an env to evaluate on; give --eval_env": (
            has_no_env and not s.eval_env and (s.target_score is not None or s.patience > 0)
        ),
        "--spaces is for --env=none; any other env has its own": s.spaces and not has_no_env,
        "--output_relu is for --head=scalar": (
            s.output_relu and "output_relu" not in field_names(HEADS[s.head])
        ),
        "--v_min must be below --v_max": s.v_min >= s.v_max,
        "--target_score and --patience need evaluations; set --eval_freq": (
            not s.eval_freq and (s.target_score is not None or s.patience > 0)
        ),
    })  # fmt: skip


def check_needs_no_dataset(values: Mapping[str, Any]) -> None:
    refuse({f"--{x} needs --dataset": values.get(x) for x in ("offline", "pretrain_steps")})


def check_new(s: Settings, spec: EnvSpec, sources: Mapping[str, str]) -> None:
    """Also what would not stop a run, but would make one of its flags idle."""
    try:
        check_names(vars(s))
        algorithm_of(s).check_actions(s, spec.action_layout)
        check(s)
    except UsageError as error:
        made_for = PRESETS[s.preset].get("algorithm", Settings.algorithm)
        if sources["preset"] != "flag" or made_for == ALGORITHMS.nearest_of_ours(s.algorithm):
            raise
        raise UsageError(f"{error}; --preset={s.preset} is made for {made_for}") from None
    on_blocks = s.block_steps and "block_steps" in algorithm_of(s).uses(s)
    refuse({
        f"--augment_shift needs images, and {s.env} gives vectors": (
            spec.layout.kind == "vector" and s.augment_shift
        ),
        f"--n_step={s.n_step} is longer than a block; add --block_steps={s.n_step}": (
            on_blocks and s.n_step > s.block_steps
        ),
    })  # fmt: skip


def check_for_env(flags: Mapping[str, Any], atari: bool) -> None:
    if atari and (flags.get("env_kwargs") or flags.get("wrappers")):
        raise UsageError(
            "--env_kwargs and --wrappers are not for Atari games, which qarcade runs itself; see "
            "--game_mode and --difficulty, or register an env of your own on ale_py"
        )
    variation = any(flags.get(name) is not None for name in ("game_mode", "difficulty"))
    if not atari and (variation or flags.get("sticky") or flags.get("frame_skip") not in (None, 1)):
        raise UsageError(
            "--sticky, --frame_skip, --game_mode and --difficulty are for Atari games, not "
            f"{flags['env']}"
        )


def unused_by_variant(s: Settings) -> list[str]:
    """Giving one of these is allowed, so that variants can share flags."""
    kinds = {name: table[getattr(s, name)] for name, table in TABLES.items()}
    own = algorithm_of(s).uses(s)
    of_any = {name for kind in ALGORITHMS.ours.values() for name in kind.uses(s)}
    of_any |= {
        "replay_share",
        "blunder_gap",
        "q_lambda",
        "q_lambda_final",
        "advantage_learning",
        "advantage_learning_final",
    }
    for table in (TABLES["head"], TABLES["optimizer"]):
        own |= set(field_names(kinds[table.flag]))
        of_any |= {name for kind in table.ours.values() for name in field_names(kind)}
    finals = {getattr(s, name) for name in own if name.endswith("_final") and "epsilon" not in name}
    uses = [
        (s.per, "per_alpha per_beta per_beta_steps"),
        (bool(s.dataset), "dataset offline imitation_weight imitation_temperature"),
        (bool(s.dataset) and not s.offline, "pretrain_steps dataset_share imitation_steps"),
        (s.env == NO_ENV, "spaces"),
        (not s.offline, "episodes"),
        (s.noisy, "noisy_sigma"),
        (s.epsilon_start > 0, "epsilon_final epsilon_steps"),
        (s.scale_rewards, "reward_unit"),
        (s.munchausen, "munchausen_temperature munchausen_scale munchausen_clip"),
        (s.dueling or (kinds["head"].is_policy and kinds["head"].has_value), "split_streams"),
        (not kinds["network"].has_stem(), "frame_differences"),
        (s.network == s.picture_network, "picture_network"),
        (s.network == s.vector_network, "vector_network"),
        (s.recurrent, "recurrent_units"),
        (s.lr_schedule != "constant" or bool(finals - {None}), "lr_steps"),
        (s.lr_schedule in ("linear", "exponential"), "lr_final_share"),
        (s.lr_schedule == "power", "lr_power"),
        (not s.ema_decay, "ema_share"),
        (s.lr_schedule == "exponential", "lr_stairs"),
    ]
    return [*sorted(of_any - own), *(name for name in _unused(uses) if name not in of_any - own)]


def unused_by_env(atari: bool, kind: str) -> list[str]:
    uses = [
        (kind == "picture", "frame_size crop grey resize pixel_divisor"),
        (kind != "vector", "channels frame_differences pooled_filters"),
        (atari, "noop_max full_action_space life_terminal auto_fire"),
        (atari and kind == "picture", "max_pool pool_steps"),
        (not atari, "observation action_masks"),
    ]
    return _unused(uses)


def _unused(uses: list[tuple[bool, str]]) -> list[str]:
    return [name for used, names in uses if not used for name in names.split()]
