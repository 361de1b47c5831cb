"""Every setting, defined once.

Flags, --help, settings.json and docs/flags.md all derive from the fields below. A run's settings
are these defaults, then a preset (agent/runs/presets.py), then the flags. Any that are then `auto`
are filled in by a formula, which is described here and written in agent/runs/formulas.py.
"""

import dataclasses
import reprlib
import typing
from collections.abc import Collection
from dataclasses import dataclass
from typing import Any, TypeVar

T = TypeVar("T")


class UsageError(Exception):
    """Bad usage or input: one line for the user, exit status 2."""


class RunError(Exception):
    """A failure while running: one line for the user, exit status 1."""


MAX_STEPS = 10**12
NO_ENV = "none"  # The --env of a run that has only a dataset.
REPEATED = ("sweep", "search")  # Each use of these flags adds a line to their value.
_MAX_TEXT, _ANY_LENGTH = 4096, (*REPEATED, "spaces")
_REPR = reprlib.Repr()
_REPR.maxstring = 60


def setting(
    default: Any,
    help: str,
    unit: str = "",
    within: tuple[float, float] = (0, MAX_STEPS),
    choices: tuple[str, ...] = (),
    modes: str = "",
    formula: str = "",
) -> Any:
    """`modes` lists those that read it, if not all do. With a `formula`, it may be set to auto."""
    about = dict(help=help, unit=unit, within=within, choices=choices, modes=tuple(modes.split()))
    return dataclasses.field(default=default, metadata=about | {"formula": formula})


def auto(usual: Any, help: str, formula: str, *args: Any, **kwargs: Any) -> Any:
    """A setting whose default is auto. Only a `Settings` made by hand gets the `usual` value."""
    about = setting(usual, help, *args, **kwargs).metadata
    return dataclasses.field(default=usual, metadata={**about, "formula": formula, "default": None})


STEPS, GAMES = "agent steps", "games"
POSITIVE, SHARE, SEEDS = (1, MAX_STEPS), (0, 1), (0, 2**32 - 1)
MODES = (
    "train", "play", "evaluate", "record", "report", "import", "export", "sweep", "list", "trust"
)  # fmt: skip
# Each of these is a short name from one of our tables, or a user's own module:Class.
PARTS = ("algorithm", "head", "network", "optimizer")


@dataclass(frozen=True)
class Task:
    """What to learn"""

    env: str = setting(
        "PongNoFrameskip-v4", "Atari game, Gymnasium id, your own module:Id, or none with --offline"
    )
    preset: str = auto(
        "fast", "Recipe that the other flags adjust",
        "ours for these observations and actions, and for --algorithm",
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
    n_step: int = auto(
        1, "Most rewards that are summed before bootstrapping",
        "--block_steps where blocks are replayed, otherwise 1", STEPS, (1, 1000),
    )  # fmt: skip
    algorithm: str = setting("dqn", "How experience becomes updates")
    head: str = auto(
        "scalar", "What the network predicts for each action",
        "policy for A2C and PPO, squashed for SAC, actor for BC, otherwise scalar",
    )  # fmt: skip
    noisy: bool = setting(False, "Explore by learned weight noise in place of epsilon")
    munchausen: bool = setting(False, "Add the scaled log-policy to the reward")
    recurrent: bool = setting(False, "Remember a game's earlier steps with a GRU; not for DQN")
    successor_bonus: float = setting(
        0.0, "Learning's reward for a state that is wholly new; 0 is off", within=(0, 1e6)
    )


@dataclass(frozen=True)
class Game:
    """Game rules"""

    env_kwargs: str = setting("", "A JSON object of arguments for gymnasium.make")
    wrappers: str = setting(
        "", "Wrappers, innermost first, such as 'module:Class TimeLimit{\"max_episode_steps\":9}'"
    )
    spaces: str = setting("", "The spaces of --env=none, as JSON; they are taken from --dataset")
    game_mode: int | None = setting(None, "Atari game variation; auto is the usual", "", (0, 255))
    difficulty: int | None = setting(None, "Atari difficulty; auto is the usual", "", (0, 255))
    action_masks: bool = auto(False, "Obey the env's action masks", "on if the env has masks")
    frame_skip: int | None = auto(
        None, "Atari frames per agent step; 0 draws 2 to 4", "that of the env's id", "frames",
        (0, 60),
    )  # fmt: skip
    sticky: float | None = auto(
        None, "Chance that an Atari frame repeats the last action", "that of the env's id",
        within=SHARE,
    )  # fmt: skip
    noop_max: int = setting(30, "Most no-ops before an Atari game starts", "frames", (0, 1000))
    max_frames: int = auto(
        108_000, "Cut an episode off here",
        "108,000 on Atari and pictures, otherwise 10,000; or the env's own limit if that is longer",
        "frames", (1, 10**9),
    )  # fmt: skip
    int32_seeds: bool = setting(True, "Keep seeds below 2**31 for envs other than Gymnasium's own")
    full_action_space: bool = setting(False, "Offer all of the joystick's actions")
    actions: str = setting("", "Offer only these of the game's actions, in this order: 2,3,1")
    combine_actions: bool = auto(
        True, "One output for each combination of an action's discrete parts, if at most 1,024",
        "on for Q-learning, for a single discrete part, and with action masks",
    )  # fmt: skip
    auto_fire: bool = setting(False, "Each Atari life's first action is FIRE, whatever is chosen")
    life_terminal: bool = setting(False, "Learning sees a lost life as a terminal")
    reward_clip: float = auto(
        1.0, "Clip rewards to this size for learning; 0 is off", "1 on Atari's screens, otherwise 0"
    )
    scale_rewards: bool = setting(
        False, "Learn from rewards in the unit that --reward_unit finds",
        formula="on where rewards are not clipped",
    )  # fmt: skip
    reward_unit: str = setting(
        "largest",
        "Unit of scaled rewards: a power of ten near the largest so far, the same but at most 100 "
        "ordinary rewards, or an ordinary one's size",
        choices=("largest", "capped", "usual"),
        formula="usual with a value knee or a reward power, otherwise capped",
    )
    reward_power: float = setting(
        1.0, "Learn from each reward's size raised to this power, which can change the best policy",
        within=SHARE, formula="0.75 on Atari, otherwise 1",
    )  # fmt: skip


@dataclass(frozen=True)
class Frames:
    """Preprocessing"""

    observation: str = setting(
        "auto", "How to read an array; auto goes by its space",
        choices=("auto", "picture", "grid", "vector"),
    )  # fmt: skip
    channels: str = setting(
        "auto", "Where a picture or grid has its channels; auto goes by its shape",
        choices=("auto", "first", "last"),
    )  # fmt: skip
    normalize: bool = auto(
        False, "Scale vectors and grids by their running mean and deviation",
        "on if the observation holds numbers other than pixels and switches",
    )  # fmt: skip
    frame_size: int = setting(84, "Side of the resized image; 0 keeps it", "pixels", (0, 512))
    frame_stack: int = auto(
        4, "Observations in one state, oldest first", "4 for a grey or colour picture, otherwise 1",
        "frames", (1, 32),
    )  # fmt: skip
    crop: str = setting("", "Part of the image kept before resizing: top:bottom,left:right")
    grey: str | None = auto(
        None, "Emulator's grey, luma by BT.601 or 709, or colour", "ale on Atari, otherwise none",
        choices=("ale", "luma", "luma709", "none"),
    )  # fmt: skip
    resize: str = setting(
        "area", "Resize method: OpenCV's three, or Pillow's bilinear",
        choices=("area", "bilinear", "nearest", "pillow"),
    )  # fmt: skip
    max_pool: bool = setting(True, "Take the brighter of an Atari step's last two frames")
    pool_steps: bool = setting(
        False, "Take the brighter of this Atari step's screen and the last's"
    )
    pixel_divisor: float = setting(255.0, "Pixels are divided by this", within=(1e-3, 1e6))
    center_frames: bool = setting(False, "Subtract the mean frame of the play before learning")


@dataclass(frozen=True)
class Architecture:
    """Network"""

    network: str = auto(
        "nature", "Torso, with its list of layers",
        "--picture_network for a picture, grid for a grid, and --vector_network for a vector",
    )  # fmt: skip
    picture_network: str = setting("nature", "Torso that --network=auto takes for pictures")
    vector_network: str = setting("mlp", "Torso that --network=auto takes for vectors")
    layers: str = auto(
        "", "Your own layers, such as '16@8x8/4:same 32@4x4/2 256:tanh'",
        "those of --network; grid gains a convolution for each halving of a side to 12 cells",
    )  # fmt: skip
    layer_norm: str = setting(
        "none", "Layers to normalise; first is the first dense one",
        choices=("none", "first", "dense", "all"),
    )  # fmt: skip
    split_streams: bool = setting(True, "Each dueling stream has its own last hidden layer")
    shared_bias: bool = setting(False, "One output bias for all actions")
    output_relu: bool = setting(False, "Rectify Q, as some imported agents do")
    init: str = setting(
        "uniform", "Uniform in 1/sqrt(fan-in), Glorot, or He or orthogonal with a small last layer",
        choices=("uniform", "glorot", "he", "orthogonal"),
    )  # fmt: skip
    frame_differences: bool = setting(
        False, "The first convolution learns from the newest frame and the changes between frames"
    )
    pooled_filters: int = setting(
        0, "Filters of a branch that keeps each one's maximum over the image", within=(0, 9999)
    )
    recurrent_units: int = setting(128, "Size of --recurrent's hidden state", within=(1, 4096))
    noisy_sigma: float = setting(0.5, "Initial scale of --noisy", within=(0, 100))


@dataclass(frozen=True)
class Learning:
    """Learning"""

    num_envs: int = setting(1, "Games stepped per acting call", GAMES, (1, 1024))
    batch_size: int = setting(32, "Size of one update", "transitions", (1, 65_536))
    replay_size: int = setting(1_000_000, "Most that the replay holds", "frames", (2, 10**9))
    replay_share: float = setting(
        1.0, "A replay of blocks holds this share of the run so far, and at least 50,000 frames",
        within=SHARE,
    )  # fmt: skip
    learning_starts: int = setting(50_000, "Play before the first update", STEPS)
    train_freq: int = setting(4, "Period of replay updates", STEPS, POSITIVE)
    target_update_freq: int = setting(10_000, "Period of target updates", STEPS, POSITIVE)
    target_tau: float = setting(1.0, "Share copied per target update; 1 is hard", "", (1e-9, 1))
    discount: float = setting(0.99, "Discount per agent step", within=SHARE)
    huber_delta: float = setting(1.0, "Huber threshold; 0 is half the squared error")
    loss_reduction: str = setting("mean", "How a batch is reduced", choices=("mean", "sum"))
    augment_shift: int = setting(
        0, "Shift training images at random by up to", "pixels", (0, 64),
        formula="1 for pictures with --dataset, as few are seen many times; otherwise 0",
    )  # fmt: skip
    ema_decay: float = setting(
        0.0, "Play with a moving average of the weights, decayed per update; 0 is off",
        within=(0, 0.999999),
    )  # fmt: skip
    ema_share: float = setting(
        0.0, "Without --ema_decay, play with the weights' average over this last share of the run",
        within=SHARE,
    )  # fmt: skip
    per_alpha: float = setting(0.6, "Priority exponent; 0 is uniform", within=SHARE)
    per_beta: float = setting(0.4, "Initial importance exponent; it rises to 1", within=SHARE)
    per_beta_steps: int = auto(
        50_000_000, "Time that --per_beta takes to reach 1", "the first --steps", STEPS, POSITIVE
    )
    rollout_steps: int = setting(32, "Steps per env in a rollout", "", (1, 10_000))
    rollout_epochs: int = setting(1, "Passes over each rollout", within=(1, 1000))
    block_steps: int = setting(
        0, "DQN replays blocks this long and learns their lambda-returns; 0 is off", "", (0, 1000)
    )
    q_lambda: float = setting(0.65, "Lambda of those returns and PQN's; 0 is one-step", "", SHARE)
    q_lambda_final: float | None = setting(
        None, "Lambda at the end of the schedule; auto keeps it constant", within=SHARE
    )
    blunder_gap: float = setting(
        0.0,
        "A block's returns stop before an exploring step that changes the value by more than this "
        "many ordinary rewards; 0 is off",
    )
    advantage_learning: float = setting(
        0.0, "Share of max Q - Q(s, a) taken off a block's returns", within=(0, 0.99)
    )
    advantage_learning_final: float | None = setting(
        None, "Advantage learning's share at the end of the schedule; auto keeps it constant",
        within=(0, 0.99),
    )  # fmt: skip
    actor_lag: bool = setting(
        False, "DQN acts with its target network, while the online one trains",
        formula="on where --target_tau is 1, as a soft target network is too far behind to act",
    )  # fmt: skip


@dataclass(frozen=True)
class Optimizer:
    """Optimizer"""

    optimizer: str = setting("adam", "Rule that turns gradients into steps")
    learning_rate: float = setting(1e-4, "Initial learning rate", within=(1e-12, 1e12))
    lr_schedule: str = setting(
        "constant",
        "How the learning rate falls. Exponential is a staircase, and power has no end: it "
        "multiplies the rate by (1 + step / --lr_steps) ^ -(--lr_power)",
        choices=("constant", "linear", "exponential", "power"),
    )
    lr_steps: int = auto(
        50_000_000, "Length of the learning rate's schedule, or the time scale of power",
        "--steps; a larger budget replans a linear or exponential schedule", STEPS, POSITIVE,
    )  # fmt: skip
    lr_power: float = setting(0.8, "Exponent of --lr_schedule=power", within=(0, 10))
    lr_final_share: float = setting(0.1, "Share of the rate left at --lr_steps", within=SHARE)
    lr_stairs: int = setting(10, "Drops in the exponential staircase", within=POSITIVE)
    optimizer_epsilon: float = setting(
        1e-8,
        "Keeps a step finite: added to the root of the mean square, or inside it by rmsprop",
        within=(1e-20, 1e3),
    )
    rmsprop_decay: float = setting(0.95, "Decay of RMSProp's averages", within=(0, 0.999999))
    rmsprop_centered: bool = setting(True, "RMSProp divides by the gradients' deviation, not size")
    weight_decay: float = setting(
        0.0, "Each update shrinks the kernels by this times the learning rate", within=(0, 1000)
    )
    max_grad_norm: float = setting(0.0, "Clip the gradients' global norm; 0 is off")


@dataclass(frozen=True)
class Exploration:
    """Exploration"""

    random_warmup: bool = setting(True, "Play wholly at random until learning starts")
    epsilon_start: float = auto(
        1.0, "Epsilon when learning starts; 0 turns it off for good", "0 with --noisy, otherwise 1",
        within=SHARE,
    )  # fmt: skip
    epsilon_final: float = setting(0.1, "Epsilon after its decay", within=SHARE)
    epsilon_steps: int = auto(
        5_000_000, "Length of epsilon's decay", "a tenth of the first --steps", STEPS, POSITIVE
    )
    explore_hold: int = setting(
        1, "Before learning starts, hold each random action for at most", STEPS, (1, 10_000)
    )


@dataclass(frozen=True)
class Heads:
    """Heads and Munchausen"""

    value_knee: float = setting(
        0.0, "Outputs stand for returns on a scale that is logarithmic beyond this; 0 is linear",
        within=(0, 1e9), formula="1 for C51 and HL-Gauss, otherwise 0",
    )  # fmt: skip
    atoms: int = setting(51, "C51's support points", within=(2, 1001))
    v_min: float = auto(
        -10.0, "C51's lowest return, in learning's unit",
        "-10 where rewards are clipped, otherwise -100", within=(-1e9, 1e9),
    )  # fmt: skip
    v_max: float = auto(
        10.0, "C51's highest return, in learning's unit",
        "10 where rewards are clipped, otherwise 100", within=(-1e9, 1e9),
    )  # fmt: skip
    bins: int = auto(
        51, "HL-Gauss's bins", "51 where rewards are clipped, otherwise 101", within=(3, 1001)
    )
    bin_limit: float = auto(
        20.0, "Largest return that HL-Gauss's bins span, in learning's unit",
        "20 where rewards are clipped, otherwise 200", within=(1e-6, 1e9),
    )  # fmt: skip
    bin_knee: float = setting(0.5, "Return beyond which HL-Gauss's bins widen", within=(1e-6, 1e9))
    quantiles: int = setting(32, "Quantiles of QR, and of IQN in play", within=(1, 1000))
    iqn_samples: int = setting(8, "Quantiles that IQN draws in training", within=(1, 256))
    quantile_kappa: float = setting(1.0, "Huber threshold for quantiles; 0 is the pinball loss")
    munchausen_temperature: float = setting(0.03, "Softmax temperature", within=(1e-6, 1e3))
    munchausen_scale: float = setting(0.9, "Weight of the log-policy", within=SHARE)
    munchausen_clip: float = setting(-1.0, "Floor of the log-policy", within=(-1e6, 0))


@dataclass(frozen=True)
class ActorCritic:
    """A2C and PPO"""

    gae_lambda: float = setting(0.95, "Lambda of the advantages; 0 is one-step", within=SHARE)
    normalize_advantages: bool = setting(False, "Give each batch's advantages mean 0 and size 1")
    entropy_weight: float = setting(0.01, "Weight of the reward for an undecided policy")
    value_weight: float = setting(0.5, "Weight of the critic's squared error")
    ppo_clip: float = setting(0.2, "PPO gains nothing by moving a ratio further", within=(0, 100))
    ppo_clip_final: float | None = setting(
        None, "PPO's clip range at the end of the schedule; auto keeps it constant",
        within=(0, 100),
    )  # fmt: skip


@dataclass(frozen=True)
class SoftActorCritic:
    """SAC"""

    target_entropy: float = setting(
        -1.0, "Entropy that SAC's temperature aims for, per dimension of an action in -1 to 1",
        "nats", (-20, 0.69),
    )  # fmt: skip
    initial_temperature: float = setting(
        1.0, "SAC's first weight of entropy against reward", within=(1e-9, 1e9)
    )
    reward_scale: float = setting(
        1.0, "SAC's critics learn the rewards times this", within=(1e-9, 1e9)
    )
    actor_period: int = setting(1, "Critic updates for each one of SAC's actor", "", (1, 1000))
    noise_hold: int = setting(
        1, "Once learning starts, SAC holds its exploration noise for at most", STEPS, (1, 10_000)
    )


@dataclass(frozen=True)
class FromData:
    """Learning from recorded episodes"""

    dataset: str = setting("", "Minari dataset to learn from, or to record: its id, or a path")
    offline: bool = auto(
        False, "Learn from --dataset alone, and use the env only for evaluation",
        "on for behaviour cloning",
    )  # fmt: skip
    pretrain_steps: int = auto(
        0, "Learn from --dataset alone for this long, before any play",
        "--learning_starts with a dataset, in place of random play", STEPS,
    )  # fmt: skip
    dataset_share: float = setting(
        0.5, "Share of each batch that comes from --dataset, once play has begun", within=SHARE
    )
    imitation_weight: float = setting(
        1.0, "Weight of the loss that favours the dataset's actions: CQL's for DQN, and a squared "
        "error for SAC", within=(0, 1e6),
        formula="0.01 with --offline, and otherwise 0.1, as it then fades",
    )  # fmt: skip
    imitation_temperature: float = auto(
        1.0, "Temperature of CQL's soft maximum over Q, in learning's unit",
        "0.3 times --imitation_weight", within=(1e-6, 1e6),
    )  # fmt: skip
    imitation_steps: int = setting(
        50_000, "Play after which --imitation_weight has halved; it falls as 1 / (1 + play / this)",
        STEPS, POSITIVE,
    )  # fmt: skip


@dataclass(frozen=True)
class Budget:
    """Budget"""

    steps: int = setting(50_000_000, "Stop at the round that reaches this", STEPS, POSITIVE)
    episodes: int | None = setting(
        None,
        "Episodes to play. Auto is no limit in training and for --human, 3 in play, 10 in "
        "recording and --final_episodes in evaluation",
        GAMES,
        (1, 10**9),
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
    info_keys: str = setting("is_success", "Numbers to log from a game's last `info`, by commas")
    track: str = setting(
        "none", "Also log to this experiment tracker", choices=("none", "mlflow", "wandb")
    )
    save_model_freq: int = setting(0, "Save, play weights included, every", GAMES)
    checkpoint_steps: int = setting(0, "Save every", STEPS)
    checkpoint_seconds: float = setting(100.0, "Save at least every", "seconds")
    video_freq: int = setting(100, "Record a training game every", GAMES)
    diagnostics_freq: int = setting(25_000, "Period of histograms and health checks", STEPS)
    trace_freq: int = setting(0, "Profile one update in every", "updates")
    eval_freq: int = setting(
        1_000_000, "Period of evaluation during training", STEPS,
        formula="20,000 with --target_score or --patience, otherwise the first --steps in equal "
        "parts of at least 400,000",
    )  # fmt: skip


@dataclass(frozen=True)
class Evaluation:
    """Evaluation and play"""

    eval_episodes: int | None = setting(
        None, "Size of an evaluation during training; auto is 5, or more if episodes are short",
        GAMES, (1, 10_000),
    )  # fmt: skip
    final_episodes: int | None = setting(
        None, "Size of an evaluation after training; auto is 30, or more if episodes are short",
        GAMES, (1, 10_000),
    )  # fmt: skip
    eval_env: str = setting("", "Env to score on, if not --env; its spaces must fit")
    eval_env_kwargs: str | None = setting(None, "Its arguments; auto is --env_kwargs")
    eval_wrappers: str | None = setting(
        None, "Its wrappers; auto is --wrappers, and none drops them"
    )
    eval_game_mode: int | None = setting(None, "Its variation; auto is --game_mode", "", (0, 255))
    eval_difficulty: int | None = setting(
        None, "Its difficulty; auto is --difficulty", "", (0, 255)
    )
    eval_seed: int = setting(0, "Seed of the games, apart from training's streams", within=SEEDS)
    eval_epsilon: float = setting(0.01, "Chance of a random action", within=SHARE)
    eval_sample: bool = setting(False, "An actor-critic draws its action, not the likeliest one")
    eval_noop_max: int | None = setting(None, "Auto is --noop_max", "frames", (0, 1000))
    eval_max_frames: int | None = setting(None, "Auto is --max_frames", "frames", (1, 10**9))


@dataclass(frozen=True)
class Machine:
    """Machine"""

    threads: int | None = auto(
        None, "TensorFlow's threads", "the CPUs, up to 8, for pictures, otherwise 1", "", (1, 1024)
    )
    onednn: bool | None = auto(
        None, "Use oneDNN kernels", "on for pictures and grids on x86, if a batch is more than 1"
    )
    compress_replay: bool = setting(False, "Keep replay frames compressed in memory")
    env_workers: int | None = setting(
        None, "Processes that step the envs; auto follows --threads on Atari, else a step's time",
        "", (0, 256),
    )  # fmt: skip


@dataclass(frozen=True)
class Settings(
    Machine, Evaluation, Logging, Budget, FromData, SoftActorCritic, ActorCritic, Heads,
    Exploration, Optimizer, Learning, Architecture, Frames, Game, Variant, Task,
):  # fmt: skip
    """All that a run keeps in settings.json. agent/runs makes one from a preset and flags."""

    @property
    def hidden_size(self) -> int:
        return self.recurrent_units * self.recurrent

    def __post_init__(self) -> None:
        _check_fields(self)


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
        modes="play evaluate report export sweep list",
    )
    restart: bool = setting(False, "Set the run aside, whole, and begin it again", modes="train")
    accept_edits: bool = setting(
        False, "Continue a run although the code of your own parts has changed", modes="train sweep"
    )
    reset_replay: bool = setting(
        False, "If the replay is damaged, resume without it and refill", modes="train sweep"
    )
    checkpoint: str = setting(
        "latest",
        "Weights to use: latest, best or a step; or what to import",
        modes="play evaluate record export import",
    )
    pretrained: bool = setting(
        False, "Use the agent that ships with qarcade for --env, or for Pong"
    )
    format: str | None = setting(
        None, "Export format, where run is a small run folder that plays; auto goes by --out",
        choices=("savedmodel", "onnx", "run"), modes="export",
    )  # fmt: skip
    source: str | None = setting(
        None,
        "Trainer that wrote an imported checkpoint; auto goes by its names",
        choices=(
            "reinforcepy",
            "dopamine",
            "dennybritz",
            "async_rl",
            "rlcode",
            "keras_rl",
            "nature",
        ),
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
    flip_kernels: bool | None = setting(
        None, "An import's convolutions are Theano's, which are mirrored", modes="import"
    )
    value_half: str | None = setting(
        None, "Which half of its last filters an imported dueling network's value reads",
        choices=("first", "second"), modes="import",
    )  # fmt: skip
    value_layers: str | None = setting(
        None,
        "An import's hidden layers that feed only its value, by name; empty if none",
        modes="import",
    )
    scope: str = setting("", "Import only the variables whose names begin so", modes="import")
    render: bool = setting(False, "Show the env live in a window", modes="train play record")
    human: bool = setting(False, "Play the episodes yourself, at the keyboard", modes="record")
    keys: str = setting(
        "", "Your own keys for discrete actions, such as 'left=0 down=1 none=2'", modes="record"
    )
    overlay: bool = setting(False, "Draw Q and the value over time beside the game", modes="play")
    saliency: bool = setting(False, "Tint the pixels that the best Q depends on", modes="play")
    gif: bool = setting(False, "Also write each game's first 30 seconds as a GIF", modes="play")
    sweep: str = setting("", "A setting and its values, as in seed=0,1,2; repeat for a grid")
    search: str = setting(
        "", "A setting's range, as in learning_rate=1e-4..1e-2:log, or its values; repeat for more"
    )
    trials: int = setting(20, "Settings that a --search tries", within=(1, 10_000), modes="sweep")
    fresh_seeds: int = setting(
        5, "Seeds on which a search's winner then meets the defaults", "", (0, 100), modes="sweep"
    )
    dry_run: bool = setting(
        False, "Show a run's settings and their sources, or a sweep's trials, and write nothing",
        modes="train sweep",
    )  # fmt: skip
    ray_address: str = setting(
        "",
        "HOST:PORT, or auto, of a Ray cluster for a sweep's trials or a run's envs",
        modes="train sweep",
    )
    trial_gpus: float = setting(
        0.0, "Share of a GPU that each trial takes", within=SHARE, modes="sweep"
    )
    retries: int = setting(
        2,
        "Further attempts at a trial, or a run on Ray, that gets nowhere",
        within=(0, 1000),
        modes="train sweep",
    )

    def __post_init__(self) -> None:
        _check_fields(self)
        # A warning, as other unused options get, would let a mistyped sweep start training.
        for name in ("sweep", "search"):
            if getattr(self, name) and self.mode != "sweep":
                raise UsageError(f"--{name} needs --mode=sweep")
        if self.dry_run and self.mode not in ("train", "sweep"):
            raise UsageError("--dry_run needs --mode=train or --mode=sweep")


@dataclass(frozen=True)
class Spec:
    """One setting's definition, as the flags and the docs need it."""

    name: str
    kind: type
    nullable: bool  # Whether a run may keep it as auto.
    default: Any  # None is auto.
    group: type
    help: str
    unit: str
    within: tuple[float, float]
    choices: tuple[str, ...]
    modes: tuple[str, ...]
    formula: str

    @property
    def optional(self) -> bool:
        """Whether it may be given as auto."""
        return self.nullable or bool(self.formula)


def _spec(group: type, field: "dataclasses.Field[Any]") -> Spec:
    kinds: Any = typing.get_args(field.type) or (field.type,)
    about = {"default": field.default, **field.metadata}
    return Spec(field.name, kinds[0], len(kinds) > 1, group=group, **about)


LEARNING_GROUPS = (
    Task, Variant, Game, Frames, Architecture, Learning, Optimizer, Exploration, Heads,
    ActorCritic, SoftActorCritic, FromData,
)  # fmt: skip
GROUPS = (Options, *LEARNING_GROUPS, Budget, Logging, Evaluation, Machine)
SPECS = {f.name: _spec(group, f) for group in GROUPS for f in dataclasses.fields(group)}
# These make a run what it is. The others may change when it resumes.
LEARNING_NAMES = tuple(name for name, spec in SPECS.items() if spec.group in LEARNING_GROUPS)


def pick(kind: type[T], settings: Settings) -> T:
    """An instance of the dataclass `kind`. A field named after a setting gets its value."""
    return kind(**{name: getattr(settings, name) for name in field_names(kind) if name in SPECS})


def field_names(kind: Any) -> tuple[str, ...]:
    return tuple(field.name for field in dataclasses.fields(kind))


def show(value: Any) -> str:
    """A value as it would be typed on the command line."""
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, float):
        return f"{value:.12g}"
    return "auto" if value is None else str(value)


def check_value(spec: Spec, value: Any) -> None:
    if value is None and spec.optional:
        return
    if fault := _fault(spec, value):
        raise UsageError(f"--{spec.name}={_REPR.repr(value)} {fault}")
    if spec.choices:
        check_choice(spec.name, value, spec.choices)


def _fault(spec: Spec, value: Any) -> str | None:
    kinds: Any = (int, float) if spec.kind is float else spec.kind
    if not isinstance(value, kinds) or isinstance(value, bool) != (spec.kind is bool):
        return f"is not of type {spec.kind.__name__}"
    low, high = spec.within
    if spec.kind is str and len(value) > _MAX_TEXT and spec.name not in _ANY_LENGTH:
        return f"is longer than the limit of {_MAX_TEXT:,} characters"
    if spec.kind in (int, float) and not low <= value <= high:  # NaN too.
        return f"is not between {low:,} and {high:,}"
    return None


def check_choice(name: str, value: object, choices: Collection[str]) -> None:
    if value not in choices:
        raise UsageError(f"--{name}={_REPR.repr(value)} is not one of {', '.join(choices)}")


def _check_fields(values: Any) -> None:
    for name, value in vars(values).items():
        default = getattr(type(values), name)
        if value is None and not SPECS[name].nullable:
            raise UsageError(f"{name} is auto, where a run has a settled value")
        if type(value) is not type(default) or value != default:  # A list checks thousands of runs.
            check_value(SPECS[name], value)
