"""The TD target, and the next-state policies and bonuses that tell the variants apart.

All but `td_target` take tensors or NumPy arrays alike. DQN computes its targets in the graph, and
DQN(lambda) computes them in NumPy, along whole blocks of steps.
"""

from __future__ import annotations

from agent.networks import array_ops as ops
from agent.networks.array_ops import Array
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


def greedy_policy(q: Array) -> Array:
    return ops.one_hot_argmax(q)


def soft_policy(q: Array, temperature: float) -> tuple[Array, Array]:
    """softmax(q / temperature), and its entropy times the temperature."""
    policy, entropy = ops.softmax_and_entropy(q / temperature)
    return policy, temperature * entropy


def munchausen_bonus(
    q: Array, taken: Array, temperature: float, scale: float, floor: float
) -> Array:
    """scale * [temperature * log pi(a|s)], floored (Vieillard et al. 2020, eq. 2)."""
    log_policy = ops.total(ops.log_softmax(q / temperature) * taken)
    return scale * ops.at_least(temperature * log_policy, floor)


def advantage(q: Array, taken: Array) -> Array:
    """Q(s, a) - max Q(s). Advantage learning adds a share of it (Bellemare et al. 2016)."""
    return ops.total(q * taken) - ops.largest(q)
