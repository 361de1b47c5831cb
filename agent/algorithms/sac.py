"""SAC: soft actor-critic, with a learned temperature (Haarnoja et al. 2018, Algorithm 1).

The paper is "Soft Actor-Critic Algorithms and Applications", and the equations' numbers are its.
The agent maximises the reward plus alpha times the policy's entropy. Two critics learn the value Q
of that sum from a replay, and the actor climbs the lower of them. The temperature alpha moves so as
to hold the entropy at a target. Actions run from -1 to 1 here, whatever the env's bounds are.
"""

from __future__ import annotations

import math

import numpy as np

from agent.action_layout import ActionLayout
from agent.algorithms.base import Algorithm, Context, refuse, refuse_q_learning
from agent.algorithms.exploration import HeldNoise
from agent.algorithms.now import Now
from agent.memory.replay import ReplaySettings, UniformReplay
from agent.networks.distributions import SquashedGaussian
from agent.networks.heads import HEADS
from agent.networks.heads.base import Loss, Prediction, Returns
from agent.networks.inputs import Seen
from agent.networks.model import Objective
from agent.networks.network import Network
from settings import Settings, SoftActorCritic, field_names, pick
from utils.system.tensorflow_loader import tf, v1


class SAC(Algorithm):
    replays = takes_datasets = True
    networks = 3
    default_head = "squashed"
    needs_numbered_actions = False

    def __init__(self, settings: Settings, context: Context) -> None:
        super().__init__(settings, context)
        model, self.dimensions = self.model, context.actions.num_continuous

        # The actor is the model's online network. Each critic has a target that starts as its copy.
        self.critics = [model.network(f"critic{i}", 1, head="scalar") for i in (1, 2)]
        self.targets = [model.copy(f"target_{x.name}", of=x) for x in self.critics]
        first = v1.constant_initializer(math.log(settings.initial_temperature))
        self.log_alpha = v1.get_variable("log_alpha", [], initializer=first, use_resource=True)
        self.alpha = tf.exp(self.log_alpha)
        self.memory = UniformReplay(self.store, pick(ReplaySettings, settings), self.rng)
        self.forward = self.forward_pass(model.online)
        self.noise = HeldNoise(settings.num_envs, self.dimensions, context.acting_rng)
        self.warming_up = settings.learning_starts > 0 and not settings.dataset

        with tf.name_scope("td_target"):
            y = self.td_target()
        self.critic_objective = self.fit_critics(y)
        self.actor_objective = self.improve_actor()
        self.update_targets_op = tf.group(
            [model.follow(target, settings.target_tau) for target in self.targets]
        )

    def td_target(self) -> Returns:
        """y = r + discount * (min Q_target(s', a') - alpha * log pi(a'|s')), with a' from pi.

        These are equations 3 and 5. The discount is 0 where the episode ended, but not where a time
        limit cut it off."""
        model = self.model
        next_states = model.fed_states("next_states")
        next_actions, log_probs = self.draw(model.online(next_states), "next_actions")
        soft_value = lowest_q(self.targets, next_states, next_actions) - self.alpha * log_probs
        rewards = self.settings.reward_scale * model.fed("rewards")
        return Returns.certain(tf.stop_gradient(rewards + model.fed("discounts") * soft_value))

    def fit_critics(self, y: Returns) -> Objective:
        """Equation 5: (Q(s, a) - y)^2 / 2, for each critic."""
        model, head = self.model, self.critics[0].blueprint.head
        predictions = [critic(model.seen.with_actions(model.taken)) for critic in self.critics]
        first, second = (head.loss(x, tf.ones_like(x.q), y) for x in predictions)
        loss = first._replace(values=first.values + second.values)
        return model.minimize(loss, y, self.critics, estimate=predictions[0].q[:, 0])

    def improve_actor(self) -> Objective:
        """Equation 9 for the actor, and equation 18 for the temperature."""
        model = self.model
        actions, log_probs = self.draw(model.prediction, "actions")
        q = lowest_q(self.critics, model.seen, actions)
        actor = tf.stop_gradient(self.alpha) * log_probs - q
        if self.settings.dataset:
            # The critics know only the dataset's actions, so on its states the actor stays near
            # those. The weight is relative to Q's size (Fujimoto and Gu 2021, eq. 5).
            distance = tf.reduce_mean(tf.square(actions - model.taken), axis=1)
            actor += model.fed("imitation") * tf.stop_gradient(tf.reduce_mean(tf.abs(q))) * distance

        # Alpha rises while the entropy is below its target. With log alpha in alpha's place the
        # gradient has the same sign, and does not vanish as alpha becomes small.
        with tf.control_dependencies([self.alpha]):  # The actor's loss reads it before it moves.
            excess = tf.stop_gradient(-log_probs - model.fed_number("target_entropy"))
        temperature = self.log_alpha * excess

        # The two losses share no variable's gradient, so one step on their sum serves both.
        return model.minimize(
            Loss(actor + temperature, tf.abs(q)), network=[model.online, self.log_alpha],
            policy_loss=actor, temperature_loss=temperature, entropy=-log_probs, alpha=self.alpha,
        )  # fmt: skip

    def target_entropy(self, step: int) -> float:
        """The paper holds it constant. A high target finds a gait, and a low one refines it."""
        start, end = self.settings.target_entropy, self.settings.target_entropy_final
        return self.dimensions * self.schedules.moving(start, end, step)

    def draw(self, actor: Prediction, name: str) -> tuple[tf.Tensor, tf.Tensor]:
        """Equation 8: an action as a differentiable function of noise, and its log pi."""
        policy = SquashedGaussian(actor.q)
        noise = tf.random.stateless_normal(tf.shape(policy.mean), self.model.noise.key(name))
        return policy.action_and_log_prob(noise)

    def act(self, states: np.ndarray, now: Now) -> np.ndarray:
        """a ~ pi(.|s), or a random action until learning starts."""
        if self.warming_up and self.settings.random_warmup:
            return self.noise.random_actions(self.settings.explore_hold)
        noise = self.noise.normal(self.settings.noise_hold)
        return np.asarray(SquashedGaussian(self.forward(states).q).action(noise))

    def can_learn(self, now: Now) -> bool:
        return now.times(self.settings.train_freq) > 0 and self.memory.can_sample()

    def learn(self, now: Now) -> None:
        """Every --train_freq steps: the critics, the actor and alpha, and then the targets."""
        for _ in range(now.times(self.settings.train_freq)):
            batch = self.memory.sample(beta=1.0)
            self.updater.update(batch, now, self.critic_objective)
            if self.updater.totals.updates % self.settings.actor_period == 0:
                entropy = self.target_entropy(now.step)
                self.updater.update(batch, now, self.actor_objective, target_entropy=entropy)
            self.updater.run([self.update_targets_op])

    def remember(self, rows: np.ndarray, now: Now, warming_up: bool) -> None:
        self.memory.end_round()
        self.warming_up = warming_up

    def get_state(self) -> dict[str, object]:
        return super().get_state() | {"warming_up": self.warming_up}

    def set_state(self, state: dict[str, object]) -> None:
        self.warming_up = bool(state.pop("warming_up"))
        super().set_state(state)

    @classmethod
    def store_capacity(cls, s: Settings) -> int:
        return pick(ReplaySettings, s).store_capacity(s.frame_stack)

    @classmethod
    def uses(cls, s: Settings) -> set[str]:
        replay = {"batch_size", "replay_size", "train_freq", "n_step", "target_tau"}
        others = {"random_warmup", "explore_hold", "huber_delta", "value_knee"}
        others |= {"dataset_share", "imitation_weight", "imitation_steps"}
        return super().uses(s) | replay | others | set(field_names(SoftActorCritic))

    @classmethod
    def check(cls, s: Settings) -> None:
        refuse_q_learning(s, "per", "actor_lag")
        refuse({
            f"sac's actor is --head=squashed, not {s.head}": not HEADS[s.head].is_squashed,
            "--recurrent learns from rollouts; add --algorithm=ppo or a2c": s.recurrent,
            f"--batch_size={s.batch_size} is larger than --replay_size={s.replay_size}": (
                s.batch_size > s.replay_size
            ),
        })  # fmt: skip

    @classmethod
    def check_actions(cls, s: Settings, actions: ActionLayout) -> None:
        unbounded = ", ".join(x.name for x in actions.parts if not x.is_bounded.all())
        others = "ppo or a2c" if actions.num_continuous else "dqn or ppo"
        refuse({
            f"sac needs continuous actions, and {s.env} has {actions.describe()}; use "
            f"--algorithm={others}": actions.choices,
            f"sac needs finite bounds, and {s.env}'s {unbounded} has infinite ones; give its Box "
            "bounds, or use --algorithm=ppo": unbounded,
        })  # fmt: skip


def lowest_q(critics: list[Network], states: Seen, actions: tf.Tensor) -> tf.Tensor:
    """The actor seeks out a critic's errors, and the lower of two critics offsets that."""
    return tf.minimum(*(critic(states.with_actions(actions)).q[:, 0] for critic in critics))
