"""A user's own algorithm, head, torso or optimizer works like one of ours."""

import json
import re
import shlex
import sys

import numpy as np
import pytest
import tensorflow as tf

import qarcade
from agent.algorithms import ALGORITHMS
from tests.helpers import (
    CARTPOLE,
    QUIET,
    ROOT,
    all_variables,
    assert_same_run,
    finish,
    read_csv,
    read_json,
    start,
)

CHAIN = (
    "--env=tests.toy_envs:Chain-v0 --discount=0.8 --n_step=1 --learning_starts=0 --num_envs=16 "
    "--learning_rate=0.01 --lr_schedule=linear --lr_steps=4000 --lr_final_share=0.05 "
    "--noscale_rewards --value_knee=0 --ema_share=0 "
    "--epsilon_final=1 --target_update_freq=64 --weight_decay=0 --layer_norm=none --init=uniform "
    f"--batch_size=16 --train_freq=8 --rollout_steps=2 --rollout_epochs=1 {QUIET}"
)
TRUE_Q = [[0.2, 0.64], [0.2, 0.8], [0.2, 1]]
PAGE = (ROOT / "docs/own-parts.md").read_text()
(IDEA,) = re.findall(r"```python\n(.*?)```", PAGE, re.S)


class Distilled(qarcade.QLearning, qarcade.RolloutAlgorithm):
    """A second network learns the next reward, times `gain`. The one that plays learns from it."""

    gain: float = 1.0

    def __init__(self, settings, context):
        super().__init__(settings, context)
        model = self.model
        teacher = model.network("teacher", layers="48", head="scalar")
        taught = teacher(model.seen)
        self.fit_to(qarcade.Returns.certain(tf.reduce_sum(taught.q * model.taken, axis=1)))
        rewards = qarcade.Returns.certain(self.gain * model.fed("rewards"))
        loss = teacher.blueprint.head.loss(taught, model.taken, rewards)
        self.teaching = model.minimize(loss, network=teacher, teacher_loss=loss.values)

    def act(self, states, now):
        return self.explorer.act(self.lazy_q(states), states, now.step)

    def learn(self, now):
        batch = qarcade.n_step_batch(self.store, self.memory.take().ravel(), 1, 0)
        self.updater.update(batch, now, self.teaching)
        self.updater.update(batch, now)


class Myopic(qarcade.DQN):
    def td_target(self):
        return qarcade.Returns.certain(self.model.fed("rewards"))


class Absolute(qarcade.Head):
    def predict(self, features, streams, layers, noise):
        atoms = streams(features, 1)
        return qarcade.Prediction(atoms[:, :, 0], atoms, tf.ones_like(atoms))

    def loss(self, prediction, taken, target):
        errors = tf.abs(target.atoms - qarcade.mix(prediction.atoms, taken))[:, 0]
        return qarcade.Loss(errors, errors)


class Gate(qarcade.Torso):
    default_layers = "32"

    def stem(self, inputs, layers):
        with tf.compat.v1.variable_scope("gate"):
            return inputs * tf.sigmoid(layers.noiseless_dense(inputs, inputs.shape[1]))


class SignDescent(qarcade.Optimizer):
    def apply(self, gradients, learning_rate):
        count = qarcade.slot("optimizer_steps", []).assign_add(1.0)
        return tf.group(count, [x.assign_sub(learning_rate * tf.sign(g)) for g, x in gradients])


@pytest.mark.parametrize(
    ("flag", "name", "q"),
    [
        ("algorithm", 'Distilled{"gain":2}', [[0.4, 0], [0.4, 0], [0.4, 2]]),
        ("algorithm", "Myopic", [[0.2, 0], [0.2, 0], [0.2, 1]]),
        ("head", "Absolute", TRUE_Q),
        ("network", "Gate", TRUE_Q),
        ("optimizer", "SignDescent", TRUE_Q),
    ],
)
@pytest.mark.slow
def test_a_users_part_learns_resumes_exports_and_is_reported(cli, flag, name, q):
    flags = CHAIN, f"--{flag}={__name__}:{name}"
    straight = cli.train(*flags, "--steps=4000 --run_name=straight")
    cli.ok(*flags, "--steps=2000")
    run = cli.train(*flags, "--steps=4000")
    assert_same_run(straight, run)
    np.testing.assert_allclose(qarcade.load_policy(run).q_values(np.eye(3)), q, atol=0.05)
    assert ("online/gate/kernel" in all_variables(run)) == (name == "Gate")
    assert ("optimizer2/optimizer_steps" in all_variables(run)) == ("Distilled" in name)
    cli.ok("--mode=export")
    assert "on 2 runs" in cli.ok("--mode=report").out


@pytest.fixture
def idea(tmp_path, monkeypatch):
    """Writes the manual's module, or an edit of it, as a new process would find it."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    monkeypatch.setattr(sys, "path", [*sys.path])

    def write(code=IDEA):
        (tmp_path / "idea.py").write_text(code)
        sys.modules.pop("idea", None)

    write()
    yield write
    sys.modules.pop("idea", None)


def test_spellings_of_one_part_name_one_run_that_keeps_all_its_settings(cli, idea):
    spellings = "idea:Expectile", 'idea:Expectile {"tau":0.5}', 'idea:Expectile{"tau": 0.7}'
    one, same, other = (cli.train(CARTPOLE, [f"--head={x}"], "--steps=8") for x in spellings)
    assert one == same != other
    assert read_json(one / "settings.json")["head"] == 'idea:Expectile{"tau": 0.5}'
    assert str(other) in cli.ok("--mode=evaluate --episodes=1", [f"--head={spellings[2]}"]).out


@pytest.mark.parametrize(
    ("flag", "cause"),
    [
        ("--head=idea:Missing", "no subclass of qarcade.Head named Missing"),
        ("--head=idea:Gated", "no subclass of qarcade.Head"),
        ("--head=nowhere:Expectile", "cannot import the module 'nowhere'"),
        ('--head=idea:Expectile{"tao":1}', "it has tau"),
        ('--head=idea:Expectile{"huber_delta":1}', "give --huber_delta"),
        ('--head=idea:Expectile{"tau":"high"}', "not of type float"),
        ("--head=idea:Expectile{tau:1}", "not like module:Class"),
        ("--head=qarcade:Head", "must define loss, predict"),
        ("--head=expectile", "or module:Class"),
    ],
)
def test_a_wrong_part_gets_one_line(cli, idea, flag, cause):
    assert cause in cli.refused(CARTPOLE, flag) and not cli.data_dir.exists()


def test_an_error_in_a_part_names_its_line(cli, idea):
    idea(IDEA.replace("self.tau, 1", "self.tao, 1"))
    result = cli(CARTPOLE, "--head=idea:Expectile")
    assert result.status and re.fullmatch(r"error: .*tao.*idea.py, line \d+.*\n", result.err)


@pytest.mark.slow
def test_an_edit_is_noticed_and_its_runs_are_never_pooled(cli, idea):
    flags = CARTPOLE, "--head=idea:Expectile --steps=400"
    run = cli.train(*flags)
    idea(f"# A comment.\n{IDEA.replace('32', '16')}")
    assert "Already finished" in cli.ok(*flags).out

    idea(IDEA.replace("errors**2", "errors**4"))
    assert "idea:Expectile has changed" in cli.refused(*flags)
    assert "has changed" in cli.ok(f"--mode=evaluate --episodes=1 --run_dir={run}").err
    cli.ok(*flags, "--seed=1")
    cli.ok("--mode=evaluate --episodes=1")
    cli.ok("--mode=report")
    assert [row["runs"] for row in read_csv(cli.data_dir / "report/scores.csv")] == ["1", "1"]
    assert "Resuming at step 400" in cli.ok(*flags, "--steps=480 --accept_edits").out
    assert "Already finished" in cli.ok(*flags, "--steps=480").out


def test_lists_and_reports_import_nothing(cli, idea):
    cli.ok(CARTPOLE, "--head=idea:Expectile --network=idea:Gated --steps=400")
    idea("raise SystemExit")
    assert 'idea:Gated{"units": 32}' in cli.ok("--mode=list").out
    assert not cli.ok("--mode=report").err and "idea" not in sys.modules


def test_python_takes_the_class_itself(tmp_path):
    class Scaled(qarcade.ScalarHead):
        factor: float = 1.0

        def loss(self, prediction, taken, target):
            return super().loss(
                prediction, taken, target._replace(atoms=0 * target.atoms + self.factor)
            )

    small = dict(env="CartPole-v1", layers="8", learning_starts=32, learning_rate=0.05, num_envs=4)
    small |= dict(train_freq=4, batch_size=16, video_freq=0, eval_freq=0, steps=1500)
    run = qarcade.train(
        head=(Scaled, {"factor": 3}), optimizer=qarcade.Adam, run_dir=tmp_path, **small
    )
    assert read_json(run / "settings.json")["optimizer"] == "adam"
    assert qarcade.load_policy(run).q_values(np.zeros(4)) == pytest.approx([3, 3], abs=0.3)


@pytest.mark.slow
def test_the_manuals_page_runs(tmp_path):
    (tmp_path / "idea.py").write_text(IDEA)
    (tmp_path / "utils.py").write_text("")  # A user's own, which must not hide ours.
    (script,) = re.findall(r"```sh\n(.*?)```", PAGE, re.S)
    script = script.replace("\\\n", "").replace("20k", "1500").replace("0,1,2,3,4", "0,1")
    for command in script.splitlines():
        result = finish(start(shlex.split(command)[2:], cwd=tmp_path))
        assert not result.status and not re.search("warning|error", result.err), result
    rows = read_csv(tmp_path / "data/report/scores.csv")
    taus = [json.loads(row["head"].removeprefix("idea:Expectile"))["tau"] for row in rows]
    assert sorted(taus) == [0.5, 0.7] and {row["runs"] for row in rows} == {"2"}
    assert all(len(part.strip().splitlines()) < 20 for part in IDEA.split("\nclass "))


def test_nothing_outside_the_algorithms_asks_which_one_runs():
    names = "|".join(ALGORITHMS.ours)
    asking = re.compile(rf"""algorithm["')\]]* (==|!=|in|not in) |(==|!=) ["']({names})["']""")
    sources = [*ROOT.glob("*.py"), *ROOT.glob("agent/**/*.py"), *ROOT.glob("utils/**/*.py")]
    outside = [p for p in sources if p.parent.name != "algorithms" and p.name != "migration.py"]
    assert not [path for path in outside if asking.search(path.read_text())]
