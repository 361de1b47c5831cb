"""The TD target, and the next-state policies that tell the variants apart."""

from __future__ import annotations

from agent.networks.heads.base import Prediction, Returns, mix
from utils.system.tensorflow_loader import tf


def td_target(
    rewards: tf.Tensor, discounts: tf.Tensor, next_prediction: Prediction, next_policy: tf.Tensor
) -> Returns:
    """r + discount * Z(s', a'), with a' from `next_policy` [batch, actions].

    Q-learning's policy is greedy in the target network's Q, Double DQN's in the online network's,
    SARSA's is the action really taken, and Munchausen's is a softmax.
    """
    rewards.shape.assert_has_rank(1)
    discounts.shape.assert_has_rank(1)
    atoms = rewards[:, None] + discounts[:, None] * mix(next_prediction.atoms, next_policy)
    probs = mix(next_prediction.probs, next_policy)
    return Returns(tf.stop_gradient(atoms), tf.stop_gradient(probs))


def greedy_policy(q: tf.Tensor) -> tf.Tensor:
    return tf.one_hot(tf.argmax(q, axis=1), q.shape[1])


def soft_policy(q: tf.Tensor, temperature: float) -> tuple[tf.Tensor, tf.Tensor]:
    """softmax(q / temperature), and its entropy times the temperature."""
    log_policy = tf.nn.log_softmax(q / temperature)
    policy = tf.exp(log_policy)
    return policy, -temperature * tf.reduce_sum(policy * log_policy, axis=1)


def munchausen_bonus(
    q: tf.Tensor, taken: tf.Tensor, temperature: float, scale: float, floor: float
) -> tf.Tensor:
    """scale * [temperature * log pi(a|s)], floored (Vieillard et al. 2020, eq. 2)."""
    log_policy = tf.reduce_sum(tf.nn.log_softmax(q / temperature) * taken, axis=1)
    return scale * tf.maximum(temperature * log_policy, floor)
