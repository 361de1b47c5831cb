"""A new algorithm, head, torso or optimizer is one file and one line in a table."""

import re
from dataclasses import dataclass

import numpy as np
import pytest
import tensorflow as tf

import qarcade
from agent.algorithms import ALGORITHMS
from agent.algorithms.on_rollouts import RolloutAlgorithm, rollout_needs
from agent.memory.returns import n_step_batch
from agent.memory.rollout import Rollout
from agent.networks.heads import HEADS
from agent.networks.heads.base import Returns
from agent.networks.layer_list import Layer
from agent.networks.optimizers import OPTIMIZERS
from agent.networks.optimizers.base import Optimizer, count_step
from agent.networks.torsos import TORSOS
from agent.networks.torsos.base import Torso
from tests.helpers import QUIET, ROOT, assert_same_run, play_variables

CHAIN = (
    "--env=tests.toy_envs:Chain-v0 --discount=0.8 --n_step=1 --learning_starts=0 --num_envs=16 "
    "--learning_rate=0.01 --lr_steps=4000 --epsilon_final=1 --target_update_freq=64 "
    "--weight_decay=0 --layer_norm=none --init=uniform "
    f"--batch_size=16 --train_freq=8 --rollout_steps=2 --rollout_epochs=1 {QUIET}"
)
TRUE_Q = [[0.2, 0.64], [0.2, 0.8], [0.2, 1]]


class Bandit(RolloutAlgorithm):
    """Learns the next reward alone."""

    def __init__(self, settings, parts):
        super().__init__(settings, parts)
        model = self.model
        self.memory, self.q_values = Rollout(settings.rollout_steps), self.q_function(model.online)
        y = Returns.certain(model.fed("rewards"))
        model.minimize(model.head.loss(model.prediction, model.taken, y), y)

    def act(self, states, now):
        return self.explorer.act(self.q_values, states, now)

    def learn(self, now):
        self.updater.update(n_step_batch(self.store, self.memory.take().ravel(), 1, 0), now)

    @staticmethod
    def needs(s):
        return rollout_needs(s, Rollout(s.rollout_steps), settings=(), refusals=[])


class Gate(Torso):
    def stem(self, inputs, layers):
        with tf.compat.v1.variable_scope("gate"):
            return inputs * tf.sigmoid(layers.noiseless_dense(inputs, inputs.shape[1]))

    def measure_stem(self, size):
        return size.after(Layer(size.shape[0]))


@dataclass(frozen=True)
class SignDescent(Optimizer):
    def apply(self, gradients, learning_rate):
        return tf.group(
            count_step(), [x.assign_sub(learning_rate * tf.sign(g)) for g, x in gradients]
        )


def the_manuals_head():
    page = (ROOT / "docs/architecture.md").read_text()
    (code,) = re.findall(r"## Adding a head\n.*?```python\n(.*?)```", page, re.S)
    exec(code, scope := {"__name__": __name__})
    return scope["AbsoluteHead"]


@pytest.mark.parametrize(
    ("flag", "table", "make", "q"),
    [
        ("algorithm", ALGORITHMS, lambda: Bandit, [[0.2, 0], [0.2, 0], [0.2, 1]]),
        ("head", HEADS, the_manuals_head, TRUE_Q),
        ("network", TORSOS, lambda: Gate("32"), TRUE_Q),
        ("optimizer", OPTIMIZERS, lambda: SignDescent, TRUE_Q),
    ],
    ids=["algorithm", "head", "torso", "optimizer"],
)
@pytest.mark.slow
def test_a_new_part_learns_resumes_exports_and_is_reported(cli, monkeypatch, flag, table, make, q):
    flags = CHAIN, f"--{flag}=toy"
    assert "is not one of" in cli.refused(*flags)
    monkeypatch.setitem(table, "toy", make())
    straight = cli.train(*flags, "--steps=4000 --run_name=straight")
    cli.ok(*flags, "--steps=2000")
    run = cli.train(*flags, "--steps=4000")
    assert_same_run(straight, run)
    np.testing.assert_allclose(qarcade.load_policy(run).q_values(np.eye(3)), q, atol=0.05)
    assert ("online/gate/kernel" in play_variables(run)) == (flag == "network")
    cli.ok("--mode=export")
    assert "on 2 runs" in cli.ok("--mode=report").out


def test_nothing_outside_the_algorithms_asks_which_one_runs():
    names = "|".join(ALGORITHMS)
    asking = re.compile(rf"""algorithm["')\]]* (==|!=|in|not in) |(==|!=) ["']({names})["']""")
    sources = [*ROOT.glob("*.py"), *ROOT.glob("agent/**/*.py"), *ROOT.glob("utils/**/*.py")]
    outside = [path for path in sources if path.parent.name != "algorithms"]
    assert not [path for path in outside if asking.search(path.read_text())]
