"""Every setting, defined once, with the presets and the rules for combining them.

Flags, --help, settings.json and docs/flags.md all derive from the fields below. A field's
default is also what a run saved before that field existed gets, so defaults never change:
tuning belongs in a preset.
"""

import dataclasses
import math
import re
import typing
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any


class UsageError(Exception):
    """Bad usage or input: one line for the user, exit status 2."""


class RunError(Exception):
    """A failure while running: one line for the user, exit status 1."""


MAX_STEPS = 10**12


def setting(
    default: Any,
    help: str,
    unit: str = "",
    within: tuple[float, float] = (0, MAX_STEPS),
    choices: tuple[str, ...] = (),
    modes: str = "",
) -> Any:
    """`modes` lists those that read it, if not all do."""
    about = dict(help=help, unit=unit, within=within, choices=choices, modes=tuple(modes.split()))
    return dataclasses.field(default=default, metadata=about)


STEPS, GAMES = "agent steps", "games"
POSITIVE, SHARE, SEEDS = (1, MAX_STEPS), (0, 1), (0, 2**32 - 1)
MODES = ("train", "play", "evaluate", "report", "import", "export", "sweep")
PRESET_NAMES = (
    "fast", "classic", "nature", "dopamine", "double", "prioritized", "rainbow", "der", "pqn",
)  # fmt: skip
NETWORKS = {
    "nature": "32@8x8/4 64@4x4/2 64@3x3/1 512",
    "2013": "16@8x8/4 32@4x4/2 256",
    "compact": "16@6x6/3 32@3x3/2 32@3x3/1 256",
    "der": "32@5x5/5 64@5x5/5 256",
    "mlp": "128 128",
}


@dataclass(frozen=True)
class Task:
    """What to learn"""

    env: str = setting("PongNoFrameskip-v4", "Atari game, Gymnasium id, or your own module:Id")
    preset: str = setting(
        "fast", "Recipe that the other flags adjust; classic for vector observations",
        choices=PRESET_NAMES,
    )  # fmt: skip
    seed: int = setting(0, "Seed of the weights, games and sampling", within=SEEDS)
    init_from: str = setting("", "Run folder whose play weights a new run starts from")
    init_pattern: str = setting("", "With --init_from, take only variables matching this regex")


@dataclass(frozen=True)
class Variant:
    """Variant"""

    double: bool = setting(False, "Choose the next action with the online network")
    dueling: bool = setting(False, "Separate value and advantage streams")
    per: bool = setting(False, "Prioritized experience replay")
    n_step: int = setting(1, "Rewards summed before bootstrapping", STEPS, (1, 1000))
    algorithm: str = setting(
        "dqn", "Replay Q-learning, on-policy SARSA, or Q(lambda) on rollouts",
        choices=("dqn", "sarsa", "pqn"),
    )  # fmt: skip
    head: str = setting(
        "scalar", "What the network predicts for each action: a mean, or a distribution",
        choices=("scalar", "c51", "qr", "iqn"),
    )  # fmt: skip
    noisy: bool = setting(False, "Explore by learned weight noise in place of epsilon")
    munchausen: bool = setting(False, "Add the scaled log-policy to the reward")


@dataclass(frozen=True)
class Game:
    """Game rules"""

    frame_skip: int | None = setting(
        None, "Atari frames per agent step; 0 draws 2 to 4; auto follows the id", "frames", (0, 60)
    )
    sticky: float | None = setting(
        None, "Chance that an Atari frame repeats the last action; auto follows the id", "", SHARE
    )
    noop_max: int = setting(30, "Most no-ops before an Atari game starts", "frames", (0, 1000))
    max_frames: int = setting(108_000, "Cut a game off here", "frames", (1, 10**9))
    full_action_space: bool = setting(False, "Offer all 18 Atari actions")
    life_terminal: bool = setting(False, "Learning sees a lost life as a terminal")
    reward_clip: float = setting(1.0, "Clip rewards to this size for learning; 0 is off")


@dataclass(frozen=True)
class Frames:
    """Preprocessing"""

    frame_size: int = setting(84, "Side of the resized image; 0 keeps it", "pixels", (0, 512))
    frame_stack: int = setting(4, "Observations in one state, oldest first", "frames", (1, 32))
    crop: str = setting("", "Part of the image kept before resizing: top:bottom,left:right")
    grey: str | None = setting(
        None, "Emulator's grey, luma of RGB, or colour; auto is ale for Atari, else none",
        choices=("ale", "luma", "none"),
    )  # fmt: skip
    resize: str = setting(
        "area", "Resize method: OpenCV's three, or Pillow's bilinear",
        choices=("area", "bilinear", "nearest", "pillow"),
    )  # fmt: skip
    max_pool: bool = setting(True, "Take the brighter of an Atari step's last two frames")
    pixel_divisor: float = setting(255.0, "Pixels are divided by this", within=(1e-3, 1e6))
    center_frames: bool = setting(False, "Subtract the mean frame of the play before learning")


@dataclass(frozen=True)
class Architecture:
    """Network"""

    network: str = setting("nature", "Named list of layers", choices=tuple(NETWORKS))
    layers: str | None = setting(
        None, "Your own layers, such as '16@8x8/4:same 32@4x4/2 256:tanh'; auto follows --network"
    )
    layer_norm: str = setting("none", "Layers to normalise", choices=("none", "dense", "all"))
    split_streams: bool = setting(True, "Each dueling stream has its own last hidden layer")
    shared_bias: bool = setting(False, "One output bias for all actions")
    output_relu: bool = setting(False, "Rectify Q, as some imported agents do")
    init: str = setting(
        "uniform", "Uniform in 1/sqrt(fan-in), Glorot, or He with a small last layer",
        choices=("uniform", "glorot", "he"),
    )  # fmt: skip
    noisy_sigma: float = setting(0.5, "Initial scale of --noisy", within=(0, 100))


@dataclass(frozen=True)
class Learning:
    """Learning"""

    num_envs: int = setting(1, "Games stepped per acting call", GAMES, (1, 1024))
    batch_size: int = setting(32, "Size of one update", "transitions", (1, 65_536))
    replay_size: int = setting(1_000_000, "Capacity of the replay", "frames", (2, 10**9))
    learning_starts: int = setting(50_000, "Play before the first update", STEPS)
    train_freq: int = setting(4, "Period of replay updates", STEPS, POSITIVE)
    target_update_freq: int = setting(10_000, "Period of target updates", STEPS, POSITIVE)
    target_tau: float = setting(1.0, "Share copied per target update; 1 is hard", "", (1e-9, 1))
    discount: float = setting(0.99, "Discount per agent step", within=SHARE)
    huber_delta: float = setting(1.0, "Huber threshold; 0 is half the squared error")
    loss_reduction: str = setting("mean", "How a batch is reduced", choices=("mean", "sum"))
    augment_shift: int = setting(0, "Shift training images at random by up to", "pixels", (0, 64))
    ema_decay: float = setting(
        0.0, "Play with a moving average of the weights, decayed per update; 0 is off",
        within=(0, 0.999999),
    )  # fmt: skip
    per_alpha: float = setting(0.6, "Priority exponent; 0 is uniform", within=SHARE)
    per_beta: float = setting(0.4, "Initial importance exponent; it rises to 1", within=SHARE)
    per_beta_steps: int | None = setting(
        None, "Horizon of that rise; auto is the first --steps", STEPS, POSITIVE
    )
    rollout_steps: int = setting(32, "Steps per env in a SARSA or PQN rollout", "", (1, 10_000))
    rollout_epochs: int = setting(1, "Passes over each rollout", within=(1, 1000))
    q_lambda: float = setting(0.65, "PQN's lambda; 0 is one-step", within=SHARE)


@dataclass(frozen=True)
class Optimizer:
    """Optimizer"""

    optimizer: str = setting("adam", "RMSProp is centred", choices=("adam", "rmsprop", "radam"))
    learning_rate: float = setting(1e-4, "Initial learning rate", within=(1e-12, 1e12))
    lr_schedule: str = setting(
        "constant", "Exponential is a staircase", choices=("constant", "linear", "exponential")
    )
    lr_steps: int | None = setting(
        None, "Horizon of the rate's schedule; auto is the first --steps", STEPS, POSITIVE
    )
    lr_final_share: float = setting(0.1, "Share of the rate left at that horizon", within=SHARE)
    lr_stairs: int = setting(10, "Drops in the exponential staircase", within=POSITIVE)
    optimizer_epsilon: float = setting(1e-8, "Inside the root for RMSProp", within=(1e-20, 1e3))
    rmsprop_decay: float = setting(0.95, "Decay of RMSProp's averages", within=(0, 0.999999))
    max_grad_norm: float = setting(0.0, "Clip the gradients' global norm; 0 is off")


@dataclass(frozen=True)
class Exploration:
    """Exploration"""

    random_warmup: bool = setting(True, "Play wholly at random until learning starts")
    epsilon_start: float = setting(1.0, "Epsilon when learning starts", within=SHARE)
    epsilon_final: float = setting(0.1, "Epsilon after its decay", within=SHARE)
    epsilon_steps: int | None = setting(
        None, "Horizon of that decay; auto is a tenth of the first --steps", STEPS, POSITIVE
    )
    explore_hold: int = setting(
        1, "Before learning starts, hold each random action for at most", STEPS, (1, 10_000)
    )


@dataclass(frozen=True)
class Heads:
    """Distributional heads and Munchausen"""

    atoms: int = setting(51, "C51's support points", within=(2, 1001))
    v_min: float = setting(-10.0, "C51's lowest return", within=(-1e9, 1e9))
    v_max: float = setting(10.0, "C51's highest return", within=(-1e9, 1e9))
    quantiles: int = setting(32, "Quantiles of QR, and of IQN in play", within=(1, 1000))
    iqn_samples: int = setting(8, "Quantiles that IQN draws in training", within=(1, 256))
    quantile_kappa: float = setting(1.0, "Huber threshold for quantiles; 0 is the pinball loss")
    munchausen_temperature: float = setting(0.03, "Softmax temperature", within=(1e-6, 1e3))
    munchausen_scale: float = setting(0.9, "Weight of the log-policy", within=SHARE)
    munchausen_clip: float = setting(-1.0, "Floor of the log-policy", within=(-1e6, 0))


@dataclass(frozen=True)
class Budget:
    """Budget"""

    steps: int = setting(50_000_000, "Stop at the round that reaches this", STEPS, POSITIVE)
    episodes: int | None = setting(
        None, "Auto is no limit in training, 3 in play and 30 in evaluation", GAMES, (1, 10**9)
    )
    target_score: float | None = setting(
        None, "Stop once an evaluation's mean reaches this", within=(-1e12, 1e12)
    )
    patience: int = setting(0, "Stop after this many evaluations with no new best; 0 is off")


@dataclass(frozen=True)
class Logging:
    """How often (0 is never)"""

    log_freq: int = setting(1000, "Period of the epsilon, loss and Q curves", STEPS)
    log_console: bool = setting(True, "Show progress on the console")
    save_model_freq: int = setting(0, "Save, play weights included, every", GAMES)
    checkpoint_steps: int = setting(0, "Save every", STEPS)
    checkpoint_seconds: float = setting(100.0, "Save at least every", "seconds")
    video_freq: int = setting(100, "Record a training game every", GAMES)
    diagnostics_freq: int = setting(25_000, "Period of histograms and health checks", STEPS)
    trace_freq: int = setting(0, "Profile one update in every", "updates")
    eval_freq: int = setting(1_000_000, "Period of evaluation during training", STEPS)


@dataclass(frozen=True)
class Evaluation:
    """Evaluation and play"""

    eval_episodes: int = setting(5, "Size of an evaluation during training", GAMES, (1, 10_000))
    eval_env: str = setting("", "Another spelling of the game, for its skip and stickiness")
    eval_seed: int = setting(0, "Seed of the games, apart from training's streams", within=SEEDS)
    eval_epsilon: float = setting(0.01, "Chance of a random action", within=SHARE)
    eval_noop_max: int | None = setting(None, "Auto is --noop_max", "frames", (0, 1000))
    eval_max_frames: int | None = setting(None, "Auto is --max_frames", "frames", (1, 10**9))


@dataclass(frozen=True)
class Machine:
    """Machine"""

    threads: int | None = setting(
        None, "TensorFlow's threads; auto follows the network and the CPU limit", "", (1, 1024)
    )
    onednn: bool | None = setting(None, "Use oneDNN kernels; auto is on for images on x86")
    compress_replay: bool = setting(False, "Keep replay frames compressed in memory")
    env_workers: int | None = setting(
        None, "Processes that step the games; auto is half of --threads for Atari", "", (0, 256)
    )


@dataclass(frozen=True)
class Settings(
    Machine, Evaluation, Logging, Budget, Heads, Exploration, Optimizer, Learning, Architecture,
    Frames, Game, Variant, Task,
):  # fmt: skip
    """All that a run keeps in settings.json. `resolve` makes one from a preset and flags."""

    def __post_init__(self) -> None:
        _check_fields(self)
        _check_combination(self)

    @property
    def uses_replay(self) -> bool:
        return self.algorithm == "dqn"

    @property
    def layer_list(self) -> tuple["Layer", ...]:
        return parse_layers(self.layers or NETWORKS[self.network])


@dataclass(frozen=True)
class Options:
    """This command only (not saved with the run)"""

    mode: str = setting("train", "What to do", choices=MODES)
    max_minutes: float | None = setting(
        None,
        "Pause training after this, start-up included",
        "minutes",
        (1e-6, 1e9),
        modes="train sweep",
    )
    data_dir: str = setting("./data", "Folder that holds the runs")
    log_dir: str = setting("", "Folder for the summaries, if not --data_dir")
    in_dir: str = setting("", "An earlier job's --data_dir to continue or play from")
    floyd: bool = setting(False, "Job defaults: write to /output, no console progress")
    run_name: str = setting("", "Name of the run's folder, if not made from its settings")
    run_dir: str = setting("", "The run's folder itself")
    out: str = setting(
        "",
        "Where videos, results or an export go, if not the usual place",
        modes="play evaluate report export sweep",
    )
    reset_replay: bool = setting(
        False, "If the replay is damaged, resume without it and refill", modes="train sweep"
    )
    checkpoint: str = setting(
        "latest",
        "Weights to use: latest, best or a step; or what to import",
        modes="play evaluate export import",
    )
    pretrained: bool = setting(False, "Use the Pong agent that ships with qarcade")
    format: str | None = setting(
        None, "Export format; auto goes by --out", choices=("savedmodel", "onnx"), modes="export"
    )
    source: str | None = setting(
        None,
        "Trainer that wrote an imported checkpoint; auto goes by its names",
        choices=("reinforcepy", "dopamine", "dennybritz", "nature"),
        modes="import",
    )
    frame_order: str | None = setting(
        None,
        "Which frame an imported stack begins with",
        choices=("oldest", "newest"),
        modes="import",
    )
    flatten_order: str | None = setting(
        None, "How an imported network flattens its filters", choices=("hwc", "chw"), modes="import"
    )
    render: bool = setting(False, "Show play live in a window", modes="play")
    overlay: bool = setting(False, "Draw Q and the value over time beside the game", modes="play")
    saliency: bool = setting(False, "Tint the pixels that the best Q depends on", modes="play")
    gif: bool = setting(False, "Also write each game's first 30 seconds as a GIF", modes="play")
    sweep: str = setting("", "A setting and its values, as in seed=0,1,2; repeat for a grid")
    dry_run: bool = setting(False, "List a sweep's trials and their needs, and start nothing")
    ray_address: str = setting("", "HOST:PORT, or auto, of a Ray cluster for the sweep to join")
    trial_gpus: float = setting(
        0.0, "Share of a GPU that each trial takes", within=SHARE, modes="sweep"
    )
    retries: int = setting(
        2, "Further attempts at a trial that gets nowhere", within=(0, 1000), modes="sweep"
    )

    def __post_init__(self) -> None:
        _check_fields(self)
        # A warning, as other unused options get, would let a mistyped sweep start training.
        for name in ("sweep", "dry_run", "ray_address"):
            if getattr(self, name) and self.mode != "sweep":
                raise UsageError(f"--{name} needs --mode=sweep")


@dataclass(frozen=True)
class Spec:
    """One setting's definition, as the flags and the docs need it."""

    name: str
    kind: type
    optional: bool
    default: Any
    group: type
    help: str
    unit: str
    within: tuple[float, float]
    choices: tuple[str, ...]
    modes: tuple[str, ...]


def _spec(group: type, field: "dataclasses.Field[Any]") -> Spec:
    kinds: Any = typing.get_args(field.type) or (field.type,)
    return Spec(field.name, kinds[0], len(kinds) > 1, field.default, group, **field.metadata)


LEARNING_GROUPS = (
    Task, Variant, Game, Frames, Architecture, Learning, Optimizer, Exploration, Heads,
)  # fmt: skip
GROUPS = (Options, *LEARNING_GROUPS, Budget, Logging, Evaluation, Machine)
SPECS = {f.name: _spec(group, f) for group in GROUPS for f in dataclasses.fields(group)}
# These make a run what it is. The others may change when it resumes.
LEARNING_NAMES = tuple(name for name, spec in SPECS.items() if spec.group in LEARNING_GROUPS)

FLOYD: dict[str, Any] = dict(
    data_dir="/output", log_dir="/output", log_freq=500, log_console=False, save_model_freq=100
)

_NATURE: dict[str, Any] = dict(
    optimizer="rmsprop", learning_rate=2.5e-4, optimizer_epsilon=0.01 / 32**2,
    epsilon_steps=1_000_000, eval_epsilon=0.05, life_terminal=True,
)  # fmt: skip
_DOUBLE = _NATURE | dict(
    double=True, target_update_freq=30_000, epsilon_final=0.01, eval_epsilon=0.01, shared_bias=True
)
_RAINBOW: dict[str, Any] = dict(
    double=True, dueling=True, per=True, n_step=3, head="c51", noisy=True, noisy_sigma=0.1,
    learning_rate=6.25e-5, optimizer_epsilon=0.005 / 32, learning_starts=20_000,
    target_update_freq=8000, per_alpha=0.5, max_grad_norm=10.0, life_terminal=True,
    epsilon_final=0.01, eval_epsilon=0.0,
)  # fmt: skip

# docs/algorithms.md lists where each preset departs from its source.
PRESETS: dict[str, dict[str, Any]] = {
    # Ours: Atari in minutes on a CPU.
    "fast": dict(
        network="compact", layer_norm="dense", split_streams=False, init="he",
        frame_size=42, center_frames=True, pixel_divisor=64.0, life_terminal=True,
        n_step=8, discount=0.97, huber_delta=0.0, target_update_freq=800,
        num_envs=16, batch_size=64, train_freq=8, replay_size=100_000, learning_starts=5000,
        learning_rate=1e-3, optimizer_epsilon=1e-5, max_grad_norm=10.0,
        lr_schedule="linear", lr_steps=260_000, per_beta_steps=260_000,
        epsilon_final=0.01, epsilon_steps=25_000, explore_hold=100,
        steps=260_000, eval_freq=130_000, eval_episodes=3,
    ),
    # Ours: vector observations, such as CartPole's.
    "classic": dict(
        network="mlp", split_streams=False, v_min=-100.0, v_max=100.0, atoms=101, noisy_sigma=0.1,
        frame_stack=1, reward_clip=0.0, max_frames=10_000,
        n_step=8, huber_delta=0.0, target_update_freq=256,
        num_envs=8, batch_size=64, train_freq=8, replay_size=50_000, learning_starts=1000,
        learning_rate=1e-3, max_grad_norm=10.0,
        lr_schedule="linear", lr_steps=100_000, lr_final_share=0.02, per_beta_steps=100_000,
        epsilon_final=0.02, epsilon_steps=8000,
        steps=100_000, eval_freq=5000, eval_epsilon=0.0, video_freq=500,
    ),
    # Mnih et al. 2015, as google-deepmind/dqn_zoo sets it.
    "nature": _NATURE,
    # google/dopamine's DQN (Adam, MSE). Our loss is half of its, so Adam's epsilon is too.
    "dopamine": dict(
        layers="32@8x8/4:same 64@4x4/2:same 64@3x3/1:same 512", init="glorot", sticky=0.25,
        noop_max=0, learning_rate=6.25e-5, optimizer_epsilon=1.5e-4 / 2, huber_delta=0.0,
        learning_starts=20_000, target_update_freq=8000, epsilon_final=0.01,
        epsilon_steps=250_000, eval_epsilon=0.001,
    ),
    # van Hasselt et al. 2016, tuned, as dqn_zoo sets it.
    "double": _DOUBLE,
    # Schaul et al. 2016, proportional, as dqn_zoo sets it.
    "prioritized": _DOUBLE | dict(
        per=True, learning_rate=6.25e-5, optimizer_epsilon=0.01 / 32**2 / 16
    ),
    # Hessel et al. 2018, as dqn_zoo sets it.
    "rainbow": _RAINBOW,
    # van Hasselt et al. 2019, data-efficient Rainbow, as Kaixhin/Rainbow sets it.
    "der": _RAINBOW | dict(
        network="der", learning_rate=1e-4, optimizer_epsilon=1.5e-4, learning_starts=1600,
        train_freq=1, target_update_freq=2000, n_step=20, replay_size=100_000, steps=100_000,
        eval_freq=25_000,
    ),
    # Gallici et al. 2025, as mttga/purejaxql sets it.
    "pqn": dict(
        algorithm="pqn", num_envs=128, rollout_steps=32, rollout_epochs=2, batch_size=128,
        optimizer="radam", learning_rate=2.5e-4, layer_norm="all", init="he", huber_delta=0.0,
        max_grad_norm=10.0, learning_starts=0, epsilon_final=0.001, life_terminal=True,
        eval_epsilon=0.0,
    ),
}  # fmt: skip

# With no replay, all variety must come from the latest play: our presets gather more of it for
# each update, and explore more.
_FOR_ROLLOUTS: dict[str, dict[str, Any]] = {
    "fast": dict(
        rollout_steps=128, rollout_epochs=4, q_lambda=0.9, epsilon_final=0.1, epsilon_steps=50_000,
        lr_steps=600_000, steps=600_000,
    ),
    "classic": dict(
        num_envs=32, rollout_epochs=4, batch_size=128, q_lambda=0.9, learning_rate=2e-3,
        epsilon_final=0.1, lr_steps=300_000, steps=300_000, eval_freq=10_000,
    ),
}  # fmt: skip

# What any preset needs changed to run on vector observations.
_FOR_VECTORS = dict(
    network="mlp", layers=None, frame_stack=1, reward_clip=0.0, center_frames=False,
    augment_shift=0, v_min=-100.0, v_max=100.0,
)  # fmt: skip


def resolve(given: Mapping[str, Any], vector_observations: bool = False) -> Settings:
    """The settings of a new run: defaults, then the preset, then `given`; horizons frozen."""
    preset = given.get("preset", "classic" if vector_observations else "fast")
    check_value(SPECS["preset"], preset)
    values = PRESETS[preset] | {"preset": preset}
    if vector_observations:
        values |= _FOR_VECTORS
    chosen = values | dict(given)
    if chosen.get("algorithm", "dqn") != "dqn":
        values |= _FOR_ROLLOUTS.get(preset, {})
    if "network" in given:
        values["layers"] = None
    if chosen.get("noisy"):
        values |= dict(epsilon_start=given.get("epsilon_final", 0.0), epsilon_final=0.0)
    if chosen.get("algorithm") == "pqn":
        values |= dict(n_step=1, layer_norm="all")
    draft = Settings(**(values | dict(given)))
    return dataclasses.replace(
        draft,
        layers=draft.layers or NETWORKS[draft.network],
        lr_steps=draft.lr_steps or draft.steps,
        per_beta_steps=draft.per_beta_steps or draft.steps,
        epsilon_steps=draft.epsilon_steps or max(1, draft.steps // 10),
    )


def unused_settings(s: Settings) -> list[str]:
    """Those that this variant ignores. Giving one is allowed, so that variants can share flags."""
    uses = [
        (s.uses_replay, "replay_size train_freq"),
        (not s.uses_replay, "rollout_steps rollout_epochs"),
        (s.algorithm == "pqn", "q_lambda"),
        (s.algorithm != "pqn", "target_update_freq"),
        (s.per, "per_alpha per_beta per_beta_steps"),
        (s.noisy, "noisy_sigma"),
        (s.munchausen, "munchausen_temperature munchausen_scale munchausen_clip"),
        (s.head == "scalar", "huber_delta"),
        (s.head == "c51", "atoms v_min v_max"),
        (s.head in ("qr", "iqn"), "quantiles quantile_kappa"),
        (s.head == "iqn", "iqn_samples"),
        (s.dueling, "split_streams"),
        (s.lr_schedule != "constant", "lr_steps lr_final_share"),
        (s.lr_schedule == "exponential", "lr_stairs"),
        (s.optimizer == "rmsprop", "rmsprop_decay"),
    ]
    return _unused(uses)


def unused_by_env(atari: bool, images: bool) -> list[str]:
    uses = [
        (images, "frame_size crop grey resize pixel_divisor"),
        (atari, "noop_max full_action_space life_terminal"),
        (atari and images, "max_pool"),
    ]
    return _unused(uses)


def _unused(uses: list[tuple[bool, str]]) -> list[str]:
    return [name for used, names in uses if not used for name in names.split()]


def unused_options(options: Options) -> list[str]:
    """Those that this command ignores. They are allowed, so that modes can share a flagfile."""
    given = [name for name, value in vars(options).items() if value != SPECS[name].default]
    unused = [name for name in given if options.mode not in (SPECS[name].modes or MODES)]
    return unused + ["run_name"] * bool(options.run_name and options.run_dir)


def split(given: Mapping[str, Any]) -> tuple[Options, dict[str, Any]]:
    """Parts the given flags into this command's options and the run's settings."""
    for name, value in given.items():
        if name not in SPECS:
            raise UsageError(f"there is no setting named {name!r}")
        check_value(SPECS[name], value)
    flags = (FLOYD if given.get("floyd") else {}) | dict(given)
    options = {name: flags.pop(name) for name in list(flags) if SPECS[name].group is Options}
    return Options(**options), flags


def show(value: Any) -> str:
    """A value as it would be typed on the command line."""
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, float):
        return f"{value:.12g}"
    return "auto" if value is None else str(value)


ACTIVATIONS = ("relu", "elu", "tanh", "linear")


@dataclass(frozen=True)
class Layer:
    """A convolution with `units` filters or, where `kernel` is 0, a dense layer."""

    units: int
    kernel: int = 0
    stride: int = 1
    padding: str = "valid"
    activation: str = "relu"

    @property
    def kind(self) -> str:
        """Also the stem of its variables' names in a checkpoint."""
        return "conv" if self.kernel else "dense"

    def output_side(self, side: int) -> int:
        return -((side if self.padding == "same" else side - self.kernel + 1) // -self.stride)

    def __str__(self) -> str:
        window = f"@{self.kernel}x{self.kernel}/{self.stride}" if self.kernel else ""
        extras = [word for word in (self.padding, self.activation) if word not in ("valid", "relu")]
        return ":".join([f"{self.units}{window}", *extras])


_LAYER = re.compile(
    r"([1-9]\d{0,3})(?:@([1-9]\d?)x\2/([1-9]\d?)(?::(same|valid))?)?"
    rf"(?::({'|'.join(ACTIVATIONS)}))?"
)


def parse_layers(text: str) -> tuple[Layer, ...]:
    layers: list[Layer] = []
    for word in text.lower().replace(",", " ").split():
        match = _LAYER.fullmatch(word)
        if not match:
            raise UsageError(
                f"--layers: {word!r} is neither a convolution like 32@8x8/4:same:relu nor a dense "
                "layer like 512:relu (at most 9999 units)"
            )
        units, kernel, stride, padding, activation = match.groups()
        if kernel and layers and not layers[-1].kernel:
            raise UsageError(f"--layers: the convolution {word!r} follows a dense layer")
        window = int(kernel or 0), int(stride or 1), padding or "valid"
        layers.append(Layer(int(units), *window, activation or "relu"))
    if not 1 <= len(layers) <= 32:
        raise UsageError("--layers must list 1 to 32 layers")
    return tuple(layers)


def parse_crop(text: str) -> tuple[slice, slice]:
    if not text:
        return slice(None), slice(None)
    match = re.fullmatch(r"(\d{1,5}):(\d{1,5}),(\d{1,5}):(\d{1,5})", text.replace(" ", ""))
    if not match:
        raise UsageError(f"--crop={text!r} is not top:bottom,left:right, such as 34:194,0:160")
    top, bottom, left, right = map(int, match.groups())
    return slice(top, bottom), slice(left, right)


def check_value(spec: Spec, value: Any) -> None:
    if value is None and spec.optional:
        return
    flag = f"--{spec.name}={value!r}"
    kinds = (int, float) if spec.kind is float else (spec.kind,)
    if not isinstance(value, kinds) or isinstance(value, bool) != (spec.kind is bool):
        raise UsageError(f"{flag} is not of type {spec.kind.__name__}")
    if spec.choices and value not in spec.choices:
        raise UsageError(f"{flag} is not one of {', '.join(spec.choices)}")
    if isinstance(value, int | float) and spec.kind is not bool:
        low, high = spec.within
        if not low <= value <= high or not math.isfinite(value):
            raise UsageError(f"{flag[:80]} is not between {low:,} and {high:,}")


def _check_fields(values: Any) -> None:
    for field in dataclasses.fields(values):
        check_value(SPECS[field.name], getattr(values, field.name))


def _check_combination(s: Settings) -> None:
    parse_layers(s.layers or NETWORKS[s.network])
    parse_crop(s.crop)
    sarsa, pqn = s.algorithm == "sarsa", s.algorithm == "pqn"
    refusals = [
        (s.per and not s.uses_replay, f"--per needs a replay, and {s.algorithm} has none"),
        (s.double and sarsa, "--double splits a maximum in two, and sarsa takes no maximum"),
        (s.double and pqn, "--double needs a target network, and pqn has none"),
        (s.target_tau < 1 and pqn, "--target_tau needs a target network, and pqn has none"),
        (s.munchausen and sarsa, "--munchausen and sarsa each define the next value; pick one"),
        (s.munchausen and pqn, "--munchausen needs a target network, and pqn has none"),
        (s.n_step > 1 and pqn, "--n_step is for fixed horizons; pqn mixes them by --q_lambda"),
        (s.head != "scalar" and pqn, f"--head={s.head} needs a distribution; pqn mixes means"),
        (s.head != "scalar" and s.output_relu, "--output_relu is for --head=scalar"),
        (s.v_min >= s.v_max, "--v_min must be below --v_max"),
        (
            s.uses_replay and s.batch_size > s.replay_size,
            f"--batch_size={s.batch_size} is larger than --replay_size={s.replay_size}",
        ),
        (
            not s.eval_freq and (s.target_score is not None or s.patience > 0),
            "--target_score and --patience need evaluations; set --eval_freq",
        ),
    ]
    for refused, reason in refusals:
        if refused:
            raise UsageError(reason)
