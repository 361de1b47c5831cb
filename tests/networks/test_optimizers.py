import numpy as np
import pytest

from tests import numpy_reference as reference
from tests.rig import Rig


@pytest.mark.parametrize("optimizer", ["adam", "rmsprop", "radam"])
def test_clipped_optimizer_steps_equal_numpys(optimizer):
    rig = Rig(optimizer=optimizer, optimizer_epsilon=1e-2, max_grad_norm=0.3)
    before, history = rig.weights(), []
    for _ in range(8):  # RAdam turns adaptive on the sixth.
        gradients = rig.run(rig.objective.gradients)
        norm = np.sqrt(sum(np.sum(g.astype(float) ** 2) for g in gradients.values()))
        assert norm > 0.3
        history.append({name: g * 0.3 / norm for name, g in gradients.items()})
        rig.run(rig.objective.train_op)
    after = rig.weights()
    for name in history[0]:
        start = before[f"online/{name}"]
        moved = reference.optimizer_steps(rig.settings, start, [g[name] for g in history], 0.01)
        np.testing.assert_allclose(after[f"online/{name}"] - start, moved - start, 2e-3, 1e-6)
        np.testing.assert_array_equal(after[f"target/{name}"], before[f"target/{name}"])


def test_soap_with_weight_decay_equals_numpys():
    rig = Rig(optimizer="soap", optimizer_epsilon=1e-4, weight_decay=2.0, layers="3:tanh 5:tanh")
    before, history = rig.weights(), []
    for _ in range(11):  # The basis turns twice.
        rig.batch["states"] = rig.rng.normal(size=(5, 4)) * [1, 2, 3, 4] + 1
        history.append(rig.run(rig.objective.gradients))
        rig.run(rig.objective.train_op)
    after = rig.weights()
    for name in history[0]:
        start, gradients = before[f"online/{name}"], [g[name].astype(float) for g in history]
        if start.ndim == 2:
            expected = reference.soap_steps(start, gradients, 0.01, 1e-4, decay=2)
        else:  # One input has nothing to rotate, which leaves Adam. Biases do not decay.
            expected = reference.soap_steps(
                start[None], [g[None] for g in gradients], 0.01, 1e-4, 0
            )[0]
        np.testing.assert_allclose(after[f"online/{name}"], expected, atol=2e-5, err_msg=name)
