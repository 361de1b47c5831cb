"""The training graph, in the order one would explain it: predict, target, loss, update."""

import tensorflow as tf
from tensorflow.compat import v1

from agent.graph import optimizers, targets
from agent.graph.acting import ONLINE, ActingGraph
from agent.graph.heads import Returns
from agent.graph.inputs import Inputs
from agent.graph.network import Network
from agent.graph.noise import Noise
from settings import Settings


class TrainingGraph:
    def __init__(self, settings: Settings, state_shape: tuple[int, ...], num_actions: int) -> None:
        self._settings, self._num_actions = settings, num_actions
        self.inputs = Inputs(settings, state_shape)
        self.online = Network(ONLINE, settings, num_actions)
        self.target_network = Network("target", settings, num_actions)
        average = Network("average", settings, num_actions)

        with tf.name_scope("batch"):
            # Named as the fields of memory.returns.Batch that feed them.
            self.batch = {
                "states": self.inputs.placeholder("states"),
                "actions": v1.placeholder(tf.int32, [None], "actions"),
                "rewards": v1.placeholder(tf.float32, [None], "rewards"),
                "discounts": v1.placeholder(tf.float32, [None], "discounts"),
                "next_states": self.inputs.placeholder("next_states"),
                "next_actions": v1.placeholder(tf.int32, [None], "next_actions"),
                "weights": v1.placeholder(tf.float32, [None], "weights"),
            }
            self.learning_rate = v1.placeholder(tf.float32, [], "learning_rate")
            self.noise_seed = v1.placeholder(tf.int64, [], "noise_seed")
        noise = Noise(self.noise_seed)

        self.seen = self.inputs(self.batch["states"], noise.fork("states"))
        self.prediction = self.online(self.seen, noise.fork("online"))
        self.activations = self.online.activations

        with tf.name_scope("td_target"):
            self.taken = tf.one_hot(self.batch["actions"], num_actions)
            self.target = self._target(noise)

        with tf.name_scope("loss"):
            losses, self.priorities = self.online.head.loss(
                self.prediction, self.taken, self.target
            )
            if settings.per:
                losses *= self.batch["weights"]
            reduce = tf.reduce_sum if settings.loss_reduction == "sum" else tf.reduce_mean
            self.loss = reduce(losses)
            self.mean_q = tf.reduce_mean(tf.reduce_sum(self.prediction.q * self.taken, axis=1))

        with tf.name_scope("train"):
            self.train_op = self._minimize(self.loss)

        with tf.name_scope("explore"):
            self.explore_states = self.inputs.placeholder("states")
            self.explore_q = self.online(self.inputs(self.explore_states), noise).q
        self.acting = ActingGraph(self.inputs, average if settings.ema_decay else self.online)

        with tf.name_scope("update_target"):
            self.update_target = self._follow(self.target_network, settings.target_tau)
        with tf.name_scope("update_average"):
            self.average_share = v1.placeholder(tf.float32, [], "share")
            self.update_average = self._follow(average, self.average_share)
        with tf.name_scope("copy_online"):
            self.copy_online = tf.group(self._follow(self.target_network), self._follow(average))
        with tf.name_scope("set_mean_state"):
            self.mean_state = v1.placeholder(tf.float32, state_shape, "value")
            means = self.inputs.variables.values()
            self.set_mean_state = tf.group([mean.assign(self.mean_state) for mean in means])
        with tf.name_scope("health"):
            finite = [tf.reduce_all(tf.math.is_finite(v)) for v in v1.global_variables()]
            self.all_finite = tf.reduce_all(finite)

    def _target(self, noise: Noise) -> Returns:
        settings = self._settings
        rewards, discounts = self.batch["rewards"], self.batch["discounts"]
        if settings.algorithm == "pqn":
            # A lambda-return is a recursion along the rollout: see memory.returns.
            return Returns(rewards[:, None], tf.ones_like(rewards)[:, None])

        next_seen = self.inputs(self.batch["next_states"], noise.fork("next_states"))
        next_prediction = self.target_network(next_seen, noise.fork("target"))
        chooser = (
            self.online(next_seen, noise.fork("double")) if settings.double else next_prediction
        )

        if settings.algorithm == "sarsa":
            next_policy = tf.one_hot(self.batch["next_actions"], self._num_actions)
        elif settings.munchausen:
            temperature = settings.munchausen_temperature
            next_policy, entropy = targets.soft_policy(chooser.q, temperature)
            q = self.target_network(self.seen, noise.fork("munchausen")).q
            bonus = targets.munchausen_bonus(
                q, self.taken, temperature, settings.munchausen_scale, settings.munchausen_clip
            )
            rewards = (rewards + bonus) + discounts * entropy
        else:
            next_policy = targets.greedy_policy(chooser.q)
        return targets.td_target(rewards, discounts, next_prediction, next_policy)

    def _minimize(self, loss: tf.Tensor) -> tf.Operation:
        variables = self.online.variables
        gradients = tf.gradients(loss, list(variables.values()))
        self.gradients = dict(zip(variables, gradients, strict=True))
        self.gradient_norm = tf.linalg.global_norm(gradients)
        if limit := self._settings.max_grad_norm:
            gradients, _ = tf.clip_by_global_norm(gradients, limit, self.gradient_norm)
        pairs = list(zip(gradients, variables.values(), strict=True))
        return optimizers.apply_gradients(pairs, self.learning_rate, self._settings)

    def _follow(self, follower: Network, share: float | tf.Tensor = 1.0) -> tf.Operation:
        """Moves `follower`, if it was ever used, that share of the way to the online weights."""
        online = self.online.variables
        hard = not tf.is_tensor(share) and share == 1
        return tf.group([
            own.assign(online[name]) if hard else own.assign_add(share * (online[name] - own))
            for name, own in follower.variables.items()
        ])  # fmt: skip
