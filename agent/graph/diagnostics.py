"""Summaries of the network's health on one batch. They cost nothing until they are run."""

import tensorflow as tf

from agent.graph.training import TrainingGraph

summary = tf.compat.v1.summary


def build_diagnostics(
    graph: TrainingGraph, action_names: tuple[str, ...], frame_stack: int
) -> tf.Tensor:
    """Fed like the train op, it changes nothing."""
    q = graph.prediction.q
    with tf.name_scope("diagnose"):
        expected = tf.reduce_sum(graph.target.atoms * graph.target.probs, axis=1)
        td_errors = expected - tf.reduce_sum(q * graph.taken, axis=1)
        scalars = {
            "max_q": tf.reduce_max(q),
            "td_error": tf.reduce_mean(tf.abs(td_errors)),
            "gradient_norm": graph.gradient_norm,
            "dead_units": dead_share(list(graph.activations.values())),
        }
        histograms = {
            "q_values": {name: q[:, i] for i, name in enumerate(action_names)},
            "activations": graph.activations,
            "weights": graph.online.variables,
            "gradients": graph.gradients,
        }
        # A histogram refuses NaN with a traceback; the learner reports it in a line.
        histograms = {
            group: {name: tf.where(tf.math.is_finite(x), x, 0) for name, x in tensors.items()}
            for group, tensors in histograms.items()
        }
        strip = _side_by_side(graph.seen, frame_stack) if graph.inputs.is_image else None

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
