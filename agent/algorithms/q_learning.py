"""What the algorithms that learn Q share: exploration by epsilon, the loss, target updates."""

from __future__ import annotations

from agent.algorithms.base import Algorithm, Context, refuse
from agent.algorithms.exploration import EpsilonGreedy
from agent.algorithms.now import Now
from agent.networks import losses
from agent.networks.heads import HEADS
from agent.networks.heads.base import Returns
from settings import Exploration, Settings, field_names
from utils.system.tensorflow_loader import tf

REPLAY_SETTINGS = {
    "batch_size", "replay_size", "train_freq", "target_update_freq", "target_tau", "actor_lag",
    "n_step", "dataset_share", "imitation_weight", "imitation_temperature", "imitation_steps",
}  # fmt: skip


class QLearning(Algorithm):
    def __init__(self, settings: Settings, context: Context) -> None:
        super().__init__(settings, context)
        self.explorer = EpsilonGreedy(
            settings.num_envs, context.num_actions, context.acting_rng, self.epsilon,
            longest_hold=settings.explore_hold, hold_until=settings.learning_starts,
        )  # fmt: skip

    def epsilon(self, step: int) -> float:
        return self.schedules.epsilon(step)

    def fit_to(self, y: Returns) -> None:
        """The gradient step is on (y - Q(s, a))^2, or the head's counterpart of it."""
        s, model = self.settings, self.model
        with tf.name_scope("loss"):
            loss = model.head.loss(model.prediction, model.taken, y)
            if s.dataset:
                # Nothing in a dataset corrects the Q of an action that it never took, and the
                # target's maximum seeks out those errors. So such actions are pushed down.
                gap = losses.conservative(model.prediction.q, model.taken, s.imitation_temperature)
                loss = loss._replace(values=loss.values + model.fed("imitation") * gap)
            if s.per:  # Undoes the bias of drawing some transitions more often.
                loss = loss._replace(values=loss.values * model.fed("weights"))
        model.minimize(loss, y)

    def update_target(self, op: tf.Operation, now: Now) -> int:
        """Runs `op` every --target_update_freq steps. Returns how often that was in this round."""
        count = now.times(self.settings.target_update_freq)
        for _ in range(count):
            self.updater.run([op])
        return count

    @classmethod
    def uses(cls, s: Settings) -> set[str]:
        return super().uses(s) | set(field_names(Exploration))

    @classmethod
    def check(cls, s: Settings) -> None:
        super().check(s)
        refuse({
            f"--head={s.head} is for --algorithm=sac": HEADS[s.head].is_squashed,
            f"--head={s.head} is for --algorithm=bc": not HEADS[s.head].has_value,
            f"--head={s.head} is for --algorithm=a2c or ppo": HEADS[s.head].is_policy,
            f"--eval_sample needs an actor's probabilities; {s.algorithm} has none": s.eval_sample,
            f"--batch_size={s.batch_size} is larger than --replay_size={s.replay_size}": (
                cls.replays and s.batch_size > s.replay_size
            ),
            "--recurrent learns from rollouts; add --algorithm=ppo, a2c, pqn or sarsa": (
                cls.replays and s.recurrent
            ),
        })  # fmt: skip
