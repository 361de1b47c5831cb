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


STEPS, EPISODES = "agent steps", "episodes"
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
        "PongNoFrameskip-v4",
        "Env to learn: an Atari game, a Gymnasium id, your own module:Id, or none with --offline",
    )
    preset: str = auto(
        "fast", "Named set of settings, which the other flags override",
        "the preset that suits the env's observations and actions, and --algorithm",
    )  # fmt: skip
    seed: int = setting(0, "Seed of the initial weights, the envs and all sampling", within=SEEDS)
    init_from: str = setting("", "Run folder whose latest play weights a new run starts from")
    init_pattern: str = setting("", "With --init_from, take only variables matching this regex")


@dataclass(frozen=True)
class Variant:
    """Variant"""

    double: bool = setting(False, "Double DQN: the online network chooses the target's next action")
    dueling: bool = setting(False, "Dueling network: separate value and advantage streams")
    per: bool = setting(False, "Prioritized experience replay")
    n_step: int = auto(
        1, "Length of n-step returns: the most rewards that are summed before bootstrapping",
        "--block_steps where blocks are replayed, otherwise 1", STEPS, (1, 1000),
    )  # fmt: skip
    algorithm: str = setting("dqn", "Learning algorithm")
    head: str = auto(
        "scalar", "Output head, which sets what the network predicts",
        "policy for A2C and PPO, squashed for SAC, actor for BC, otherwise scalar",
    )  # fmt: skip
    noisy: bool = setting(
        False, "Noisy networks: explore by learned weight noise in place of epsilon-greedy"
    )
    munchausen: bool = setting(False, "Munchausen RL: add the scaled log-policy to the reward")
    recurrent: bool = setting(
        False, "Remember an episode's earlier steps with a GRU; not for DQN or SAC"
    )
    successor_bonus: float = setting(
        0.0,
        "Exploration bonus from successor features, as the extra reward for a state never seen "
        "before; 0 is off", within=(0, 1e6),
    )  # fmt: skip


@dataclass(frozen=True)
class Game:
    """Env rules"""

    env_kwargs: str = setting("", "A JSON object of arguments for gymnasium.make")
    wrappers: str = setting(
        "", "Wrappers, innermost first, such as 'module:Class TimeLimit{\"max_episode_steps\":9}'"
    )
    spaces: str = setting(
        "", "Observation and action spaces for --env=none, as JSON; they are taken from --dataset"
    )
    game_mode: int | None = setting(
        None, "Variation of an Atari game; auto is the game's default", "", (0, 255)
    )
    difficulty: int | None = setting(
        None, "Difficulty of an Atari game; auto is the game's default", "", (0, 255)
    )
    action_masks: bool = auto(False, "Obey the env's action masks", "on if the env has masks")
    frame_skip: int | None = auto(
        None, "Atari frames per agent step; 0 draws 2 to 4 at random for each step",
        "what the env's id implies", "frames", (0, 60),
    )  # fmt: skip
    sticky: float | None = auto(
        None, "Sticky actions: the chance that an Atari frame repeats the previous action",
        "what the env's id implies", within=SHARE,
    )  # fmt: skip
    noop_max: int = setting(
        30, "Largest random number of no-op actions at the start of an Atari game", "frames",
        (0, 1000),
    )  # fmt: skip
    max_frames: int = auto(
        108_000, "Truncate an episode at this length",
        "108,000 on Atari and pictures, otherwise 10,000; or the env's own limit if that is longer",
        "frames", (1, 10**9),
    )  # fmt: skip
    int32_seeds: bool = setting(True, "Keep seeds below 2**31 for envs other than Gymnasium's own")
    full_action_space: bool = setting(
        False, "Offer all of the Atari joystick's actions, not only the game's minimal set"
    )
    actions: str = setting(
        "", "Offer only these of the env's discrete actions, in this order, such as 2,3,1"
    )
    combine_actions: bool = auto(
        True,
        "Use one network output for each combination of an action's discrete parts, if there are "
        "at most 1,024 combinations",
        "on for Q-learning, for a single discrete part, and with action masks",
    )
    auto_fire: bool = setting(False, "Each Atari life's first action is FIRE, whatever is chosen")
    life_terminal: bool = setting(False, "Treat a lost Atari life as a terminal state in learning")
    reward_clip: float = auto(
        1.0, "Clip rewards to plus or minus this value for learning; 0 is off",
        "1 on Atari's screens, otherwise 0",
    )  # fmt: skip
    scale_rewards: bool = setting(
        False, "Divide rewards for learning by a unit that --reward_unit chooses",
        formula="on where rewards are not clipped",
    )  # fmt: skip
    reward_unit: str = setting(
        "largest",
        "What --scale_rewards divides by. `usual` is a typical reward's size, `largest` is a power "
        "of ten near the largest reward so far, and `capped` is like `largest` but counts a "
        "penalty as at most 100 typical rewards", choices=("largest", "capped", "usual"),
        formula="`usual` with --value_knee or with --reward_power below 1, otherwise `capped`",
    )  # fmt: skip
    reward_power: float = setting(
        1.0,
        "Raise each reward's size to this power for learning, keeping its sign; a power below 1 "
        "can change the optimal policy", within=SHARE, formula="0.75 on Atari, otherwise 1",
    )  # fmt: skip


@dataclass(frozen=True)
class Frames:
    """Preprocessing"""

    observation: str = setting(
        "auto", "How to treat an array observation; auto decides from the observation space",
        choices=("auto", "picture", "grid", "vector"),
    )  # fmt: skip
    channels: str = setting(
        "auto", "Axis that holds the channels of a picture or grid; auto decides from the shape",
        choices=("auto", "first", "last"),
    )  # fmt: skip
    normalize: bool = auto(
        False, "Normalize vectors and grids by their running mean and standard deviation",
        "on if the observation holds numbers other than pixels and discrete values",
    )  # fmt: skip
    frame_size: int = setting(
        84, "Side of the resized square image; 0 keeps the original size", "pixels", (0, 512)
    )
    frame_stack: int = auto(
        4, "Observations in one state, oldest first", "4 for a grey or colour picture, otherwise 1",
        "frames", (1, 32),
    )  # fmt: skip
    crop: str = setting("", "Part of the image kept before resizing: top:bottom,left:right")
    grey: str | None = auto(
        None,
        "Conversion of pictures to grey. `ale` is the Atari emulator's own, `luma` is BT.601, "
        "`luma709` is BT.709, and `none` keeps the colour", "ale on Atari, otherwise none",
        choices=("ale", "luma", "luma709", "none"),
    )  # fmt: skip
    resize: str = setting(
        "area",
        "Method of resizing images. `pillow` is Pillow's bilinear, and the others are OpenCV's",
        choices=("area", "bilinear", "nearest", "pillow"),
    )
    max_pool: bool = setting(True, "Take the pixel-wise maximum of an Atari step's last two frames")
    pool_steps: bool = setting(
        False, "Take the pixel-wise maximum of the Atari screens of this step and the previous step"
    )
    pixel_divisor: float = setting(
        255.0, "Number that pixel values are divided by", within=(1e-3, 1e6)
    )
    center_frames: bool = setting(
        False, "Subtract from each frame the mean of the frames seen before learning starts"
    )


@dataclass(frozen=True)
class Architecture:
    """Network"""

    network: str = auto(
        "nature", "Torso of the network, which is the layers before the head",
        "--picture_network for a picture, grid for a grid, and --vector_network for a vector",
    )  # fmt: skip
    picture_network: str = setting("nature", "Torso that --network=auto takes for pictures")
    vector_network: str = setting("mlp", "Torso that --network=auto takes for vectors")
    layers: str = auto(
        "",
        "Your own layers for the torso, such as '16@8x8/4:same 32@4x4/2 256:tanh'. 16@8x8/4 is 16 "
        "filters of 8x8 at stride 4, and 256 is a dense layer",
        "the layers of --network, where grid gains a strided convolution for each halving needed "
        "to bring a side down to 12 cells",
    )
    layer_norm: str = setting(
        "none", "Layers that get layer normalization; `first` is the first dense layer",
        choices=("none", "first", "dense", "all"),
    )  # fmt: skip
    split_streams: bool = setting(True, "Each dueling stream has its own last hidden layer")
    shared_bias: bool = setting(False, "Use one output bias for all actions")
    output_relu: bool = setting(False, "Apply a ReLU to the Q-values, as some imported agents do")
    init: str = setting(
        "uniform",
        "Weight initialization. `uniform` draws within 1/sqrt(fan-in) of 0, and `he` and "
        "`orthogonal` start the action outputs small",
        choices=("uniform", "glorot", "he", "orthogonal"),
    )
    frame_differences: bool = setting(
        False, "The first convolution learns from the newest frame and the changes between frames"
    )
    pooled_filters: int = setting(
        0, "Filters of an extra convolutional branch with global max pooling; 0 is off",
        within=(0, 9999),
    )  # fmt: skip
    recurrent_units: int = setting(128, "Size of --recurrent's hidden state", within=(1, 4096))
    noisy_sigma: float = setting(
        0.5, "Initial scale of the weight noise of --noisy", within=(0, 100)
    )


@dataclass(frozen=True)
class Learning:
    """Learning"""

    num_envs: int = setting(1, "Copies of the env that are stepped together", "", (1, 1024))
    batch_size: int = setting(32, "Batch size of one update", "transitions", (1, 65_536))
    replay_size: int = setting(1_000_000, "Capacity of the replay buffer", "frames", (2, 10**9))
    replay_share: float = setting(
        1.0,
        "With --block_steps, the replay buffer keeps only this latest share of the run so far, but "
        "at least 50,000 frames", within=SHARE,
    )  # fmt: skip
    learning_starts: int = setting(50_000, "Experience to collect before the first update", STEPS)
    train_freq: int = setting(4, "Interval between updates from the replay buffer", STEPS, POSITIVE)
    target_update_freq: int = setting(
        10_000, "Interval between updates of the target network", STEPS, POSITIVE
    )
    target_tau: float = setting(
        1.0,
        "Share of the way that each target update moves the target network to the online one; 1 is "
        "a hard copy", "", (1e-9, 1),
    )  # fmt: skip
    discount: float = setting(0.99, "Discount factor (gamma) per agent step", within=SHARE)
    huber_delta: float = setting(
        1.0, "Threshold of the Huber loss; 0 uses half the squared error instead"
    )
    loss_reduction: str = setting(
        "mean", "How the losses in a batch are combined", choices=("mean", "sum")
    )
    augment_shift: int = setting(
        0, "Largest random shift of training images, as data augmentation; 0 is off", "pixels",
        (0, 64), formula="1 for pictures with --dataset, otherwise 0",
    )  # fmt: skip
    ema_decay: float = setting(
        0.0,
        "Decay per update of a moving average of the weights, which evaluation and play then use; "
        "0 is off", within=(0, 0.999999),
    )  # fmt: skip
    ema_share: float = setting(
        0.0,
        "Without --ema_decay, evaluate and play with a moving average of the weights over this "
        "latest share of the run; 0 is off", within=SHARE,
    )  # fmt: skip
    per_alpha: float = setting(
        0.6, "Priority exponent of prioritized replay; 0 samples uniformly", within=SHARE
    )
    per_beta: float = setting(
        0.4,
        "Initial importance-sampling exponent of prioritized replay, which rises to 1 over "
        "--per_beta_steps", within=SHARE,
    )  # fmt: skip
    per_beta_steps: int = auto(
        50_000_000, "Time that --per_beta takes to reach 1", "the --steps that the run began with",
        STEPS, POSITIVE,
    )  # fmt: skip
    rollout_steps: int = setting(32, "Steps per env in a rollout", "", (1, 10_000))
    rollout_epochs: int = setting(1, "Training passes over each rollout", within=(1, 1000))
    block_steps: int = setting(
        0,
        "Length of the blocks of consecutive steps that DQN replays to learn lambda-returns; 0 "
        "replays single transitions", "", (0, 1000),
    )  # fmt: skip
    q_lambda: float = setting(
        0.65,
        "Lambda of the lambda-returns of PQN, and of DQN with --block_steps; 0 gives one-step "
        "returns", "", SHARE,
    )  # fmt: skip
    q_lambda_final: float | None = setting(
        None,
        "Value of --q_lambda at the end of the learning rate's schedule; auto keeps lambda "
        "constant", within=SHARE,
    )  # fmt: skip
    blunder_gap: float = setting(
        0.0,
        "With --block_steps, cut a lambda-return before a non-greedy action whose one-step return "
        "differs from max Q by more than this many typical rewards; 0 is off",
    )
    advantage_learning: float = setting(
        0.0,
        "Advantage learning, with --block_steps: the share of the action gap, max Q - Q(s, a), "
        "that is subtracted from the target; 0 is off", within=(0, 0.99),
    )  # fmt: skip
    advantage_learning_final: float | None = setting(
        None,
        "Value of --advantage_learning at the end of the learning rate's schedule; auto keeps the "
        "share constant", within=(0, 0.99),
    )  # fmt: skip
    actor_lag: bool = setting(
        False,
        "DQN acts with its target network, so that the online network can train at the same time",
        formula="on where --target_tau is 1, as a soft target network is too far behind to act",
    )


@dataclass(frozen=True)
class Optimizer:
    """Optimizer"""

    optimizer: str = setting("adam", "Optimizer that applies the gradients")
    learning_rate: float = setting(1e-4, "Initial learning rate", within=(1e-12, 1e12))
    lr_schedule: str = setting(
        "constant",
        "How the learning rate decays. `exponential` falls in --lr_stairs drops, and `power` "
        "multiplies the rate by (1 + step / --lr_steps) ^ -(--lr_power) without end",
        choices=("constant", "linear", "exponential", "power"),
    )
    lr_steps: int = auto(
        50_000_000,
        "Length of the learning rate's schedule, or the time scale of --lr_schedule=power",
        "--steps, and raising --steps later stretches a linear or exponential schedule", STEPS,
        POSITIVE,
    )  # fmt: skip
    lr_power: float = setting(0.8, "Exponent of --lr_schedule=power", within=(0, 10))
    lr_final_share: float = setting(
        0.1, "Share of the initial learning rate that a linear or exponential schedule ends at",
        within=SHARE,
    )  # fmt: skip
    lr_stairs: int = setting(
        10, "Number of drops in the learning rate with --lr_schedule=exponential", within=POSITIVE
    )
    optimizer_epsilon: float = setting(
        1e-8,
        "Epsilon in the optimizer's denominator. RMSProp adds it inside the square root, and the "
        "others outside", within=(1e-20, 1e3),
    )  # fmt: skip
    rmsprop_decay: float = setting(0.95, "Decay of RMSProp's moving averages", within=(0, 0.999999))
    rmsprop_centered: bool = setting(
        True,
        "Centered RMSProp: divide by the gradients' standard deviation, not their root mean square",
    )
    weight_decay: float = setting(
        0.0,
        "Decoupled weight decay: each update shrinks the kernels by this value times the learning "
        "rate", within=(0, 1000),
    )  # fmt: skip
    max_grad_norm: float = setting(0.0, "Clip the gradients' global norm to this value; 0 is off")


@dataclass(frozen=True)
class Exploration:
    """Exploration"""

    random_warmup: bool = setting(True, "Take only random actions until learning starts")
    epsilon_start: float = auto(
        1.0,
        "Epsilon of epsilon-greedy exploration when learning starts; 0 keeps epsilon at 0 from "
        "then on", "0 with --noisy, otherwise 1", within=SHARE,
    )  # fmt: skip
    epsilon_final: float = setting(
        0.1, "Epsilon of epsilon-greedy exploration at the end of its decay", within=SHARE
    )
    epsilon_steps: int = auto(
        5_000_000, "Length of epsilon's linear decay, counted from the start of learning",
        "a tenth of the --steps that the run began with", STEPS, POSITIVE,
    )  # fmt: skip
    explore_hold: int = setting(
        1, "Longest time that a random action is repeated before learning starts", STEPS,
        (1, 10_000),
    )  # fmt: skip


@dataclass(frozen=True)
class Heads:
    """Heads and Munchausen"""

    value_knee: float = setting(
        0.0,
        "Size of return beyond which the network's outputs are on a logarithmic scale; 0 keeps the "
        "scale linear", within=(0, 1e9), formula="1 for C51 and HL-Gauss, otherwise 0",
    )  # fmt: skip
    atoms: int = setting(51, "Number of atoms in C51's support", within=(2, 1001))
    v_min: float = auto(
        -10.0, "Lowest return in C51's support, after rewards are clipped or scaled",
        "-10 where rewards are clipped, otherwise -100", within=(-1e9, 1e9),
    )  # fmt: skip
    v_max: float = auto(
        10.0, "Highest return in C51's support, after rewards are clipped or scaled",
        "10 where rewards are clipped, otherwise 100", within=(-1e9, 1e9),
    )  # fmt: skip
    bins: int = auto(
        51, "Number of bins of the HL-Gauss head", "51 where rewards are clipped, otherwise 101",
        within=(3, 1001),
    )  # fmt: skip
    bin_limit: float = auto(
        20.0, "Largest return that HL-Gauss's bins span, after rewards are clipped or scaled",
        "20 where rewards are clipped, otherwise 200", within=(1e-6, 1e9),
    )  # fmt: skip
    bin_knee: float = setting(0.5, "Return beyond which HL-Gauss's bins widen", within=(1e-6, 1e9))
    quantiles: int = setting(
        32, "Number of quantiles that QR-DQN predicts, and that IQN uses to act", within=(1, 1000)
    )
    iqn_samples: int = setting(
        8, "Number of quantiles that IQN samples in training", within=(1, 256)
    )
    quantile_kappa: float = setting(
        1.0, "Threshold of the quantile Huber loss; 0 is the plain quantile (pinball) loss"
    )
    munchausen_temperature: float = setting(
        0.03, "Temperature (tau) of Munchausen's softmax policy", within=(1e-6, 1e3)
    )
    munchausen_scale: float = setting(
        0.9, "Weight (alpha) of the log-policy that Munchausen adds to the reward", within=SHARE
    )
    munchausen_clip: float = setting(
        -1.0, "Lower limit of Munchausen's log-policy term", within=(-1e6, 0)
    )


@dataclass(frozen=True)
class ActorCritic:
    """A2C and PPO"""

    gae_lambda: float = setting(
        0.95, "Lambda of generalized advantage estimation (GAE); 0 gives one-step advantages",
        within=SHARE,
    )  # fmt: skip
    normalize_advantages: bool = setting(
        False, "Normalize each batch's advantages to mean 0 and standard deviation 1"
    )
    entropy_weight: float = setting(0.01, "Weight of the policy's entropy bonus in the loss")
    value_weight: float = setting(0.5, "Weight of the critic's squared error in the loss")
    ppo_clip: float = setting(
        0.2, "PPO's clip range: how far the probability ratio may move from 1 before it is clipped",
        within=(0, 100),
    )  # fmt: skip
    ppo_clip_final: float | None = setting(
        None,
        "PPO's clip range at the end of the learning rate's schedule; auto keeps the range "
        "constant", within=(0, 100),
    )  # fmt: skip


@dataclass(frozen=True)
class SoftActorCritic:
    """SAC"""

    target_entropy: float = setting(
        -1.0,
        "Target entropy for tuning SAC's temperature, per action dimension, with actions scaled to "
        "between -1 and 1", "nats", (-20, 0.69),
    )  # fmt: skip
    target_entropy_final: float | None = setting(
        None,
        "Value of --target_entropy at the end of the learning rate's schedule; auto keeps it "
        "constant", "nats", (-20, 0.69),
    )  # fmt: skip
    initial_temperature: float = setting(
        1.0, "Initial value of SAC's temperature (alpha), the weight of entropy against reward",
        within=(1e-9, 1e9),
    )  # fmt: skip
    reward_scale: float = setting(
        1.0, "Factor by which SAC multiplies the rewards that its critics learn from",
        within=(1e-9, 1e9),
    )  # fmt: skip
    actor_period: int = setting(
        1, "Number of critic updates per actor update in SAC", "", (1, 1000)
    )
    noise_hold: int = setting(
        1, "Longest time that SAC keeps one sample of exploration noise, once learning starts",
        STEPS, (1, 10_000),
    )  # fmt: skip


@dataclass(frozen=True)
class FromData:
    """Learning from recorded episodes"""

    dataset: str = setting("", "Minari dataset to learn from, or to record: its id, or a path")
    offline: bool = auto(
        False, "Learn from --dataset alone, and use the env only for evaluation",
        "on for behaviour cloning",
    )  # fmt: skip
    pretrain_steps: int = auto(
        0, "Length of pretraining on --dataset alone, before the agent acts in the env",
        "--learning_starts with a dataset, in place of random play", STEPS,
    )  # fmt: skip
    dataset_share: float = setting(
        0.5, "Share of each batch that comes from --dataset, once the agent acts in the env",
        within=SHARE,
    )  # fmt: skip
    imitation_weight: float = setting(
        1.0,
        "Weight of the loss that favours the dataset's actions: CQL's for DQN, and a squared error "
        "for SAC", within=(0, 1e6),
        formula="0.01 with --offline, and otherwise 0.1, which decays over --imitation_steps",
    )  # fmt: skip
    imitation_temperature: float = auto(
        1.0,
        "Temperature of CQL's log-sum-exp over Q-values, in units of the clipped or scaled reward",
        "0.3 times --imitation_weight", within=(1e-6, 1e6),
    )  # fmt: skip
    imitation_steps: int = setting(
        50_000,
        "Steps in the env after which --imitation_weight has halved. The weight falls as 1 / (1 + "
        "steps / --imitation_steps)", STEPS, POSITIVE,
    )  # fmt: skip


@dataclass(frozen=True)
class Budget:
    """Budget"""

    steps: int = setting(
        50_000_000, "Length of training, rounded up to a whole step of all --num_envs envs", STEPS,
        POSITIVE,
    )  # fmt: skip
    episodes: int | None = setting(
        None,
        "Number of episodes to run. Auto is no limit in training and for --human, 3 in play, 10 in "
        "recording and --final_episodes in evaluation", "", (1, 10**9),
    )  # fmt: skip
    target_score: float | None = setting(
        None, "Stop training once an evaluation's mean score reaches this value",
        within=(-1e12, 1e12),
    )  # fmt: skip
    patience: int = setting(
        0, "Stop training after this many evaluations with no new best score; 0 is off"
    )


@dataclass(frozen=True)
class Logging:
    """Logging, saving and evaluation (an interval of 0 is never)"""

    log_freq: int = setting(
        1000, "Interval between points of the epsilon, loss and Q curves", STEPS
    )
    log_console: bool = setting(True, "Show progress on the console")
    info_keys: str = setting(
        "is_success", "Comma-separated keys of the numbers to log from an episode's last `info`"
    )
    track: str = setting(
        "none", "Also log to this experiment tracker", choices=("none", "mlflow", "wandb")
    )
    save_model_freq: int = setting(
        0, "Interval in episodes between checkpoints, play weights included", EPISODES
    )
    checkpoint_steps: int = setting(0, "Interval in steps between checkpoints", STEPS)
    checkpoint_seconds: float = setting(100.0, "Longest time between checkpoints", "seconds")
    video_freq: int = setting(100, "Interval between videos of training episodes", EPISODES)
    diagnostics_freq: int = setting(
        25_000, "Interval between histograms and health checks of the network", STEPS
    )
    trace_freq: int = setting(0, "Interval between profiler traces of an update", "updates")
    eval_freq: int = setting(
        1_000_000, "Interval between evaluations during training", STEPS,
        formula="20,000 with --target_score or --patience, otherwise the --steps that the run "
        "began with, split into equal parts of at least 400,000",
    )  # fmt: skip


@dataclass(frozen=True)
class Evaluation:
    """Evaluation and play"""

    eval_episodes: int | None = setting(
        None,
        "Episodes in each evaluation during training; auto is 5, or more if episodes are short", "",
        (1, 10_000),
    )  # fmt: skip
    final_episodes: int | None = setting(
        None, "Episodes in an evaluation after training; auto is 30, or more if episodes are short",
        "", (1, 10_000),
    )  # fmt: skip
    eval_env: str = setting(
        "",
        "Env to evaluate on, if not --env; its observations and actions must match those of --env",
    )
    eval_env_kwargs: str | None = setting(
        None, "JSON arguments of the evaluation env; auto is --env_kwargs"
    )
    eval_wrappers: str | None = setting(
        None, "Wrappers of the evaluation env; auto is --wrappers, and none uses no wrappers"
    )
    eval_game_mode: int | None = setting(
        None, "Variation of the Atari game in evaluation; auto is --game_mode", "", (0, 255)
    )
    eval_difficulty: int | None = setting(
        None, "Difficulty of the Atari game in evaluation; auto is --difficulty", "", (0, 255)
    )
    eval_seed: int = setting(
        0, "Seed of the episodes in evaluation and play, independent of --seed", within=SEEDS
    )
    eval_epsilon: float = setting(
        0.01, "Chance of a random action in evaluation and play", within=SHARE
    )
    eval_sample: bool = setting(
        False, "In evaluation and play, sample the policy's action instead of taking the likeliest"
    )
    eval_noop_max: int | None = setting(
        None, "Most no-op actions at the start of an Atari game in evaluation; auto is --noop_max",
        "frames", (0, 1000),
    )  # fmt: skip
    eval_max_frames: int | None = setting(
        None, "Truncate an evaluation episode at this length; auto is --max_frames", "frames",
        (1, 10**9),
    )  # fmt: skip


@dataclass(frozen=True)
class Machine:
    """Machine"""

    threads: int | None = auto(
        None, "Number of threads that TensorFlow uses",
        "the number of CPUs, up to 8, for pictures, otherwise 1", "", (1, 1024),
    )  # fmt: skip
    onednn: bool | None = auto(
        None, "Use oneDNN kernels",
        "on for pictures and grids on x86, if --batch_size is more than 1",
    )  # fmt: skip
    compress_replay: bool = setting(False, "Keep replay frames compressed in memory")
    env_workers: int | None = setting(
        None,
        "Worker processes that step the envs; 0 steps them in the main process. Auto decides from "
        "--threads on Atari, and otherwise from how long a step takes", "", (0, 256),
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
        None, "Pause training after this much wall-clock time, start-up included", "minutes",
        (1e-6, 1e9), modes="train sweep",
    )  # fmt: skip
    data_dir: str = setting("./data", "Folder that holds the runs")
    log_dir: str = setting("", "Folder for the TensorBoard summaries, if not --data_dir")
    in_dir: str = setting("", "An earlier job's --data_dir to continue or play from")
    floyd: bool = setting(
        False,
        "Use the defaults for a batch job: write to /output, and show no progress on the console",
    )
    run_name: str = setting("", "Name of the run's folder, if not made from its settings")
    run_dir: str = setting("", "Path of the run's own folder, in place of a name under --data_dir")
    out: str = setting(
        "",
        "Where videos, results or an export go, if not the usual place",
        modes="play evaluate report export sweep list",
    )
    restart: bool = setting(
        False, "Move the existing run aside, deleting nothing, and train from the beginning",
        modes="train",
    )  # fmt: skip
    accept_edits: bool = setting(
        False, "Continue a run although the code of your own parts has changed", modes="train sweep"
    )
    reset_replay: bool = setting(
        False, "If the saved replay buffer is damaged, resume with an empty one and refill it",
        modes="train sweep",
    )  # fmt: skip
    checkpoint: str = setting(
        "latest",
        "Weights to use: latest, best or a step number. With --mode=import, the path of the "
        "checkpoint to import", modes="play evaluate record export import",
    )  # fmt: skip
    pretrained: bool = setting(
        False, "Use the agent that ships with qarcade for --env, or for Pong"
    )
    format: str | None = setting(
        None,
        "Export format. `run` is a small run folder that can be played, and auto decides from "
        "--out", choices=("savedmodel", "onnx", "run"), modes="export",
    )  # fmt: skip
    source: str | None = setting(
        None, "Project that wrote the checkpoint to import; auto decides from the variables' names",
        choices=("reinforcepy", "dopamine", "dennybritz", "async_rl", "rlcode", "keras_rl",
        "nature"), modes="import",
    )  # fmt: skip
    frame_order: str | None = setting(
        None, "Which frame comes first in an imported network's frame stack",
        choices=("oldest", "newest"), modes="import",
    )  # fmt: skip
    flatten_order: str | None = setting(
        None, "Axis order in which an imported network flattens its last convolution's output",
        choices=("hwc", "chw"), modes="import",
    )  # fmt: skip
    flip_kernels: bool | None = setting(
        None, "Mirror an imported network's convolution kernels, as Theano's weights need",
        modes="import",
    )  # fmt: skip
    value_half: str | None = setting(
        None,
        "Which half of the last convolution's filters feeds the value stream of an imported "
        "dueling network", choices=("first", "second"), modes="import",
    )  # fmt: skip
    value_layers: str | None = setting(
        None,
        "Names of the hidden layers that feed only an imported network's value output; empty if "
        "there are none", modes="import",
    )  # fmt: skip
    scope: str = setting(
        "", "Import only the variables whose names begin with this prefix", modes="import"
    )
    render: bool = setting(False, "Show the env live in a window", modes="train play record")
    human: bool = setting(False, "Play the episodes yourself, at the keyboard", modes="record")
    keys: str = setting(
        "", "Your own keys for discrete actions with --human, such as 'left=0 down=1 none=2'",
        modes="record",
    )  # fmt: skip
    overlay: bool = setting(
        False, "Draw the Q-values, and the state's value over time, beside the env in the video",
        modes="play",
    )  # fmt: skip
    saliency: bool = setting(
        False, "Tint the pixels that the highest Q-value depends on", modes="play"
    )
    gif: bool = setting(False, "Also write each episode's first 30 seconds as a GIF", modes="play")
    sweep: str = setting(
        "", "A setting and the values to try, as in seed=0,1,2; repeat the flag for a grid"
    )
    search: str = setting(
        "",
        "A setting and the range or values to search, as in learning_rate=1e-4..1e-2:log; repeat "
        "the flag for more settings",
    )
    trials: int = setting(
        20, "Number of trials that a --search runs", within=(1, 10_000), modes="sweep"
    )
    fresh_seeds: int = setting(
        5, "Number of new seeds on which a search's best settings are compared with the defaults",
        "", (0, 100), modes="sweep",
    )  # fmt: skip
    dry_run: bool = setting(
        False, "Show a run's settings and their sources, or a sweep's trials, and write nothing",
        modes="train sweep",
    )  # fmt: skip
    ray_address: str = setting(
        "",
        "Address of a Ray cluster, as HOST:PORT or auto, that runs a sweep's trials or a run's "
        "envs", modes="train sweep",
    )  # fmt: skip
    trial_gpus: float = setting(
        0.0, "Share of a GPU that each trial takes", within=SHARE, modes="sweep"
    )
    retries: int = setting(
        2, "Times to retry a trial, or a run on Ray, that fails without making progress",
        within=(0, 1000), modes="train sweep",
    )  # fmt: skip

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
