"""Summaries of the network's health on one batch. They cost nothing until they are run."""

from __future__ import annotations

from agent.networks.model import Model
from agent.networks.network import ILLEGAL_Q
from utils.system.tensorflow_loader import tf, v1

_MAX_ACTIONS = 32  # With a histogram each.


def build_diagnostics(model: Model, action_names: tuple[str, ...], frame_stack: int) -> tf.Tensor:
    """Fed like the train op, it changes nothing."""
    q, objective, summary = model.prediction.q, model.objective, v1.summary
    with tf.name_scope("diagnose"):
        values = q if model.action_layout.is_numbered else objective.estimate
        scalars = {
            "max_q": model.in_env_units(tf.reduce_max(values)),
            "gradient_norm": objective.gradient_norm,
            "dead_units": dead_share(list(model.activations.values())),
        }
        if objective.target:
            expected = tf.reduce_sum(objective.target.atoms * objective.target.probs, axis=1)
            scalars["td_error"] = model.in_env_units(
                tf.reduce_mean(tf.abs(expected - objective.estimate))
            )
        q = tf.where(q > ILLEGAL_Q, model.in_env_units(q), 0)  # Hides illegal actions.
        histograms = {
            "q_values": {name: q[:, i] for i, name in enumerate(action_names[:_MAX_ACTIONS])},
            "activations": model.activations,
            "weights": model.online.variables,
            "gradients": objective.gradients,
        }
        # A histogram op raises on NaN. Divergence has a clearer message of its own, so hide them.
        histograms = {
            group: {name: tf.where(tf.abs(x) < -ILLEGAL_Q, x, 0) for name, x in tensors.items()}
            for group, tensors in histograms.items()
        }
        strip = _side_by_side(model.seen.frames, frame_stack) if model.inputs.is_image else None

    # A summary's tag is its op's whole name, so these stay outside any other scope.
    ops = [summary.scalar(f"diagnostics/{name}", value) for name, value in scalars.items()]
    for group, tensors in histograms.items():
        ops += [summary.histogram(f"{group}/{name}", x) for name, x in tensors.items()]
    if strip is not None:
        ops.append(summary.image("diagnostics/frames", strip, max_outputs=2))
    return summary.merge(ops, name="diagnostics/all")


def dead_share(activations: list[tf.Tensor]) -> tf.Tensor:
    """The share of hidden units and filters that are zero for the whole batch."""
    dead = [tf.reduce_all(tf.equal(x, 0), axis=range(x.shape.rank - 1)) for x in activations]
    return tf.reduce_mean(tf.cast(tf.concat(dead, axis=0), tf.float32))


def _side_by_side(seen: tf.Tensor, frame_stack: int) -> tf.Tensor:
    strip = tf.concat(tf.split(seen, frame_stack, axis=3), axis=2)
    return strip if strip.shape[3] in (1, 3) else tf.reduce_mean(strip, axis=3, keepdims=True)
