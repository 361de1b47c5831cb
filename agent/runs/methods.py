"""Everything that makes an agent differ from its textbook algorithm, by name and in a paragraph."""

from collections.abc import Collection, Iterator
from typing import NamedTuple

from agent.user_code.parts import is_users
from settings import NO_ENV, PARTS, Settings, show


class Technique(NamedTuple):
    name: str
    phrase: str  # It completes "It uses ...".


_REFERENCES = {
    "Bellemare et al. 2016": "Increasing the Action Gap: New Operators for Reinforcement Learning",
    "Bellemare et al. 2017": "A Distributional Perspective on Reinforcement Learning",
    "Ba et al. 2016": "Layer Normalization",
    "Cho et al. 2014": "Learning Phrase Representations using RNN Encoder-Decoder for Statistical "
    "Machine Translation",
    "Dabney et al. 2018a": "Distributional Reinforcement Learning with Quantile Regression",
    "Dabney et al. 2018b": "Implicit Quantile Networks for Distributional Reinforcement Learning",
    "Dabney et al. 2021": "Temporally-Extended ε-Greedy Exploration",
    "Daley and Amato 2019": "Reconciling λ-Returns with Experience Replay",
    "Espeholt et al. 2018": "IMPALA: Scalable Distributed Deep-RL with Importance Weighted "
    "Actor-Learner Architectures",
    "Farebrother et al. 2024": "Stop Regressing: Training Value Functions via Classification for "
    "Scalable Deep RL",
    "Fortunato et al. 2018": "Noisy Networks for Exploration",
    "Fujimoto and Gu 2021": "A Minimalist Approach to Offline Reinforcement Learning",
    "Gallici et al. 2025": "Simplifying Deep Temporal Difference Learning",
    "Haarnoja et al. 2018": "Soft Actor-Critic Algorithms and Applications",
    "Kingma and Ba 2015": "Adam: A Method for Stochastic Optimization",
    "Kostrikov et al. 2021": "Image Augmentation Is All You Need: Regularizing Deep Reinforcement "
    "Learning from Pixels",
    "Kumar et al. 2020": "Conservative Q-Learning for Offline Reinforcement Learning",
    "Liu et al. 2020": "On the Variance of the Adaptive Learning Rate and Beyond",
    "Loshchilov and Hutter 2019": "Decoupled Weight Decay Regularization",
    "Machado et al. 2020": "Count-Based Exploration with the Successor Representation",
    "Mnih et al. 2015": "Human-level control through deep reinforcement learning",
    "Mnih et al. 2016": "Asynchronous Methods for Deep Reinforcement Learning",
    "Pomerleau 1988": "ALVINN: An Autonomous Land Vehicle in a Neural Network",
    "Schaul et al. 2016": "Prioritized Experience Replay",
    "Schulman et al. 2016": "High-Dimensional Continuous Control Using Generalized Advantage "
    "Estimation",
    "Schulman et al. 2017": "Proximal Policy Optimization Algorithms",
    "Sutton and Barto 2018": "Reinforcement Learning: An Introduction",
    "van Hasselt et al. 2016": "Deep Reinforcement Learning with Double Q-learning",
    "Vieillard et al. 2020": "Munchausen Reinforcement Learning",
    "Vyas et al. 2024": "SOAP: Improving and Stabilizing Shampoo using Adam",
    "Wang et al. 2016": "Dueling Network Architectures for Deep Reinforcement Learning",
}
_ALGORITHMS = {
    "dqn": "DQN (Mnih et al. 2015)",
    "sarsa": "SARSA (Sutton and Barto 2018)",
    "pqn": "PQN (Gallici et al. 2025)",
    "a2c": "A2C (Mnih et al. 2016)",
    "ppo": "PPO (Schulman et al. 2017)",
    "sac": "SAC (Haarnoja et al. 2018)",
    "bc": "behaviour cloning (Pomerleau 1988)",
}
_OPTIMIZERS = {
    "adam": "Adam (Kingma and Ba 2015)",
    "rmsprop": "RMSProp",
    "radam": "RAdam (Liu et al. 2020)",
    "soap": "one-sided SOAP (Vyas et al. 2024)",
    "soap2": "SOAP (Vyas et al. 2024)",
}
# By the setting that turns each on, or by a part's name. A phrase is formatted with the settings.
_TECHNIQUES = {
    "double": ("double", "double Q-learning (van Hasselt et al. 2016)"),
    "dueling": ("dueling", "dueling streams (Wang et al. 2016)"),
    "per": ("priorities", "prioritized replay with exponent {per_alpha} (Schaul et al. 2016)"),
    "noisy": ("noisy layers", "noisy layers (Fortunato et al. 2018)"),
    "munchausen": ("Munchausen", "Munchausen's bonus and soft values (Vieillard et al. 2020)"),
    "recurrent": ("GRU", "a GRU of {recurrent_units} units (Cho et al. 2014)"),
    "block_steps": (
        "λ-returns",
        "λ-returns of up to {n_step} rewards, with λ {lambdas}, on replayed blocks of "
        "{block_steps} steps (Daley and Amato 2019)",
    ),
    "n_step": ("{n_step}-step returns", "{n_step}-step returns"),
    "advantage_learning": ("advantage learning", "advantage learning (Bellemare et al. 2016)"),
    "hl_gauss": ("HL-Gauss", "a histogram loss on {bins} uneven bins (Farebrother et al. 2024)"),
    "c51": ("C51", "a distribution of returns on {atoms} atoms (Bellemare et al. 2017)"),
    "qr": ("QR", "quantile regression on {quantiles} quantiles (Dabney et al. 2018a)"),
    "iqn": ("IQN", "implicit quantiles (Dabney et al. 2018b)"),
    "soap": ("SOAP", ""),
    "soap2": ("two-sided SOAP", ""),
    "radam": ("RAdam", ""),
    "impala": ("IMPALA torso", "a residual torso before those layers (Espeholt et al. 2018)"),
    "layer_norm": ("layer norm", "layer normalization in {layer_norm} layers (Ba et al. 2016)"),
    "frame_differences": ("frame differences", "the differences between frames as its input"),
    "pooled_filters": ("max-pooled branch", "{pooled_filters} filters pooled over the whole image"),
    "center_frames": ("centred frames", "observations less their mean in the first random play"),
    "normalize": ("normalised inputs", "observations scaled by their running mean and deviation"),
    "augment_shift": (
        "random shifts",
        "random shifts of up to {augment_shift} pixels (Kostrikov et al. 2021)",
    ),
    "weight_decay": ("weight decay", "weight decay of {weight_decay} (Loshchilov and Hutter 2019)"),
    "target_tau": ("soft target", "soft target updates of {target_tau}"),
    "actor_lag": ("lagged actor", "the target network for acting"),
    "ema_decay": ("averaged weights", "a moving average of the weights for evaluation"),
    "ema_share": (
        "averaged weights",
        "a moving average of the weights for evaluation, over the last {ema_share} of the run",
    ),
    "value_knee": (
        "log-scale values",
        "outputs on a scale that is logarithmic beyond {value_knee}",
    ),
    "blunder_gap": (
        "cut returns",
        "returns that stop before an exploring step that changes the value by over {blunder_gap}",
    ),
    "replay_share": ("growing replay", "a replay of the latest {replay_share} of the run"),
    "explore_hold": (
        "held random actions",
        "random actions held for up to {explore_hold} steps before learning (Dabney et al. 2021)",
    ),
    "noise_hold": ("held noise", "exploration noise held for up to {noise_hold} steps"),
    "actor_period": ("delayed actor", "one update of the actor for {actor_period} of the critics"),
    "successor_bonus": ("successor bonus", "a bonus for new states (Machado et al. 2020)"),
    "normalize_advantages": ("normalised advantages", "advantages normalised in each batch"),
    "scale_rewards": ("scaled rewards", "rewards divided by a unit taken from its own play"),
    "reward_power": ("compressed rewards", "rewards' sizes raised to the power {reward_power}"),
    "action_masks": ("action masks", "the env's action masks"),
    "offline": ("offline", ""),
    "imitation_temperature": (
        "CQL",
        "a conservative penalty on the dataset's steps, with weight {imitation_weight} and "
        "temperature {imitation_temperature} (Kumar et al. 2020)",
    ),
    "imitation_weight": (
        "behaviour-cloning term",
        "a behaviour-cloning term with weight {imitation_weight} (Fujimoto and Gu 2021)",
    ),
    "init_from": ("warm start", "first weights from another run"),
}
_NEUTRAL = dict(
    n_step=1, layer_norm="none", target_tau=1, explore_hold=1, reward_power=1, replay_share=1,
    noise_hold=1, actor_period=1,
)  # fmt: skip


def techniques(s: Settings, in_use: Collection[str]) -> list[Technique]:
    values = {name: x for name, x in vars(s).items() if name in in_use}
    on = {name for name, x in values.items() if x and x != _NEUTRAL.get(name)}
    on |= {getattr(s, name) for name in PARTS}
    on |= {"advantage_learning"} if values.get("advantage_learning_final") else set()
    on -= {"n_step"} if "block_steps" in on else set()
    on -= set() if "@" in s.layers else {"frame_differences", "pooled_filters"}
    on -= set() if s.imitation_weight else {"imitation_temperature"}
    on -= {"imitation_weight"} if "imitation_temperature" in on else set()
    on -= {"actor_lag", "explore_hold", "noise_hold", "replay_share"} if s.offline else set()
    shown = {name: show(x) for name, x in vars(s).items()}
    shown["lambdas"] = _moving(s.q_lambda, s.q_lambda_final)
    found = [
        Technique(*(text.format(**shown) for text in pair))
        for key, pair in _TECHNIQUES.items()
        if key in on
    ]
    own = {name: x for name in PARTS[1:] if is_users(x := getattr(s, name))}
    return found + [Technique(x, f"the {name} {x}") for name, x in own.items()]


def paragraph(s: Settings, in_use: Collection[str], found: list[Technique], atari: bool) -> str:
    """A paper's methods, with their references. The budget is left to the results."""
    text = " ".join(_sentences(s, in_use, [x.phrase for x in found if x.phrase], atari))
    cited = [f"{key}. {title}." for key, title in _REFERENCES.items() if key in text]
    return "\n\n".join([text, "\n".join(cited)]).strip()


def _sentences(
    s: Settings, in_use: Collection[str], phrases: list[str], atari: bool
) -> Iterator[str]:
    algorithm = _ALGORITHMS.get(s.algorithm, s.algorithm)
    task = s.dataset if s.env == NO_ENV else s.env
    yield f"We trained {algorithm} on {task} with qarcade, from its preset {s.preset}."
    if atari:
        lives = "ends" if s.life_terminal else "does not end"
        yield (
            f"An action lasts {s.frame_skip or '2 to 4'} frames, sticky actions have probability "
            f"{s.sticky:g}, and a lost life {lives} an episode for learning."
        )
    resized = f" resized to {s.frame_size}x{s.frame_size}" * bool(atari and "@" in s.layers)
    seen = f"the last {s.frame_stack} observations" if s.frame_stack > 1 else "one observation"
    yield f"The network sees {seen}{resized}, and has the layers {s.layers}."
    if phrases:
        yield f"It uses {'; '.join(phrases[:-1])}{'; and ' * (len(phrases) > 1)}{phrases[-1]}."
    if s.offline:
        yield (
            f"It takes no step in the env: each {s.train_freq} of its steps stand for one batch of "
            f"{s.batch_size} from the dataset {s.dataset}."
        )
    elif "replay_size" in in_use:
        yield (
            f"It plays {s.num_envs} envs at once and, from step {s.learning_starts:,}, learns from "
            f"{s.batch_size} examples every {s.train_freq} steps, out of a replay of up to "
            f"{s.replay_size:,}."
        )
    elif "rollout_steps" in in_use:
        epochs = f", {s.rollout_epochs} times in batches of {s.batch_size}"
        yield (
            f"It learns from rollouts of {s.rollout_steps} steps in each of {s.num_envs} envs"
            f"{epochs * ('rollout_epochs' in in_use)}."
        )
    if s.dataset and not s.offline:
        yield (
            f"The dataset {s.dataset} gives all the examples of the first {s.pretrain_steps:,} "
            f"steps, which are not played, and a share of {s.dataset_share:g} after them."
        )
    if "target_update_freq" in in_use:
        yield f"Target updates come every {s.target_update_freq:,} steps."
    if "gae_lambda" in in_use:
        yield f"Advantages are estimated with λ = {s.gae_lambda:g} (Schulman et al. 2016)."
    if "target_entropy" in in_use:
        yield (
            f"The temperature starts at {s.initial_temperature:g}, and the target entropy per "
            f"action dimension is {_moving(s.target_entropy, s.target_entropy_final)}. Rewards are "
            f"scaled by {s.reward_scale:g}."
        )
    if "epsilon_final" in in_use and not s.offline:
        yield (
            f"Epsilon goes from {s.epsilon_start:g} to {s.epsilon_final:g} over "
            f"{s.epsilon_steps:,} steps."
        )
    clipped = f", and rewards are clipped to ±{s.reward_clip:g} for learning" * bool(s.reward_clip)
    yield f"The discount is {s.discount:g}{clipped}."
    yield f"The optimizer is {_OPTIMIZERS.get(s.optimizer, s.optimizer)}, at {_rate(s)}."


def _rate(s: Settings) -> str:
    if s.lr_schedule == "constant":
        return f"a constant learning rate of {s.learning_rate:g}"
    if s.lr_schedule == "power":
        return f"a learning rate of {s.learning_rate:g} (1 + step / {s.lr_steps:,})^-{s.lr_power:g}"
    return (
        f"a learning rate that falls from {s.learning_rate:g} to "
        f"{s.learning_rate * s.lr_final_share:g} over {s.lr_steps:,} steps ({s.lr_schedule})"
    )


def _moving(start: float, end: float | None) -> str:
    return f"{start:g}" if end is None else f"moving from {start:g} toward {end:g}"
