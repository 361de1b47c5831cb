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
