import shutil

import numpy as np
import pytest
import tensorflow as tf
from tensorflow.compat import v1

import qarcade
from tests.helpers import QUIET, ROOT, all_variables, play_variables, read_json
from tests.numpy_reference import convolve, softmax

LEGACY = ROOT.parent / "shared/data/legacy"
RNG = np.random.default_rng(0)
STATES = RNG.integers(256, size=(2, 84, 84, 4), dtype=np.uint8)
SLIM = ("Conv", "Conv_1", "Conv_2", "fully_connected", "fully_connected_1")


def layer(name, *shape, parts=("weights", "biases")):
    kernel = RNG.normal(0, 2 / np.sqrt(np.prod(shape[:-1])), shape)
    return {f"{name}/{parts[0]}": kernel, f"{name}/{parts[1]}": RNG.normal(0, 0.3, shape[-1:])}


def slim(scope, outputs=4):
    shapes = (8, 8, 4, 3), (4, 4, 3, 5), (3, 3, 5, 2), (11 * 11 * 2, 6), (6, outputs)
    pairs = zip(SLIM, shapes, strict=True)
    return {k: v for name, shape in pairs for k, v in layer(f"{scope}/{name}", *shape).items()}


def torso(parts=("W", "b")):
    return layer("net/c1", 8, 8, 4, 3, parts=parts) | layer("net/c2", 4, 4, 3, 2, parts=parts)


def save(path, variables, version=2, step=None):
    path.parent.mkdir(parents=True, exist_ok=True)
    with tf.Graph().as_default(), v1.Session() as session:
        for name, value in variables.items():
            v1.Variable(np.float32(value) if np.ndim(value) else value, name=name)
        session.run(v1.global_variables_initializer())
        v1.train.Saver(write_version=version).save(session, str(path), step)
    return path


def forward(variables, x, names, same=False, strides=(4, 2, 1)):
    """Through the named layers in NumPy, with ReLU after each but the last."""
    for index, name in enumerate(names):
        kernel, bias = (value for key, value in variables.items() if key.rsplit("/", 1)[0] == name)
        x = convolve(x, kernel, strides[index], same) if kernel.ndim == 4 else x.ravel() @ kernel
        x = x + bias if name == names[-1] else np.maximum(x + bias, 0)
    return x


def imported(cli, checkpoint, flags=""):
    run = cli.data_dir / f"run{len(list(cli.data_dir.glob('*')))}"
    result = cli.ok(
        f"--mode=import --env=Breakout --run_dir={run}", [f"--checkpoint={checkpoint}"], flags
    )
    return run, result


def assert_q(run, expected):
    q = qarcade.load_policy(run).q_values(STATES)
    np.testing.assert_allclose(q, [expected(state / 255) for state in STATES], atol=1e-4)


@pytest.mark.parametrize(
    ("source", "online", "target", "outputs"),
    [("dopamine", "Online", "Target", 4), ("dopamine", "Online", "Target", 4 * 51),
     ("dennybritz", "q", "target_q", 4), ("dopamine", "Online", "Target", 18)],
)  # fmt: skip
def test_profiles_are_detected_and_give_their_sources_q(
    cli, tmp_path, source, online, target, outputs
):
    weights = slim(online, outputs)
    decoys = slim(target, outputs) | {f"{name}/RMSProp_1": x * 0 for name, x in weights.items()}
    decoys |= {"global_step": 7, "beta1_power": 0.5}
    run, result = imported(cli, save(tmp_path / "model", weights | decoys))
    assert f"{source} (detected)" in result.out and "Ignored: 22" in result.out

    def expected(x):
        q = forward(weights, x, [f"{online}/{name}" for name in SLIM], same=True)
        if outputs == 204:
            return softmax(q.reshape(4, 51)) @ np.linspace(-10, 10, 51)
        return np.maximum(q, 0) if source == "dennybritz" else q

    assert_q(run, expected)
    saved = read_json(run / "settings.json")
    rules = ("Breakout-v0", "34:194,0:160") if source == "dennybritz" else ("ALE/Breakout-v5", "")
    assert (saved["env"], saved["crop"]) == rules


def test_a_preset_leaves_an_imported_agents_frames_alone(cli, tmp_path):
    weights = slim("Online")
    run, _ = imported(cli, save(tmp_path / "model", weights), "--preset=fast")
    assert_q(run, lambda x: forward(weights, x, [f"Online/{name}" for name in SLIM], same=True))


@pytest.mark.parametrize("split", [False, True])
def test_dueling_streams_and_other_orders_and_strides(cli, tmp_path, split):
    weights = torso() | layer("net/hidden", 2 * 13 * 13, 6) | layer("net/advantage", 6, 4)
    weights |= layer("net/value", 6, 1) | (layer("net/value_hidden", 338, 6) if split else {})
    flags = (
        "--layers=3@8x8/5,2@4x4/1,6 --frame_order=newest --flatten_order=chw --pixel_divisor=510"
    )
    run, result = imported(cli, save(tmp_path / "model", weights), flags)
    assert "nature (assumed)" in result.out and "no known trainer" in result.err

    def expected(x):
        features = forward(weights, x[..., ::-1] / 2, ["net/c1", "net/c2"], strides=(5, 1))
        features = np.maximum(features, 0).transpose(2, 0, 1)
        advantages = forward(weights, features, ["net/hidden", "net/advantage"])
        value = forward(
            weights, features, ["net/value_hidden" if split else "net/hidden", "net/value"]
        )
        return value + advantages - advantages.mean()

    assert_q(run, expected)


PLAIN = torso() | layer("net/fc", 162, 6) | layer("net/out", 6, 4)


@pytest.mark.slow
@pytest.mark.parametrize("version", [1, 2])
def test_the_prefix_any_file_or_the_folder_names_a_checkpoint(cli, tmp_path, version):
    save(tmp_path / "saved/model", {name: x * 0 for name, x in PLAIN.items()}, version, step=9)
    save(tmp_path / "saved/model", PLAIN, version, step=10)
    folder = (tmp_path / "saved").rename(tmp_path / "old [1] é")
    for path in (folder, folder / "checkpoint", folder / "model-10", *folder.glob("model-10.*")):
        run, _ = imported(cli, path)
        np.testing.assert_allclose(
            play_variables(run)["online/output/bias"], PLAIN["net/out/biases"], 1e-6
        )
    largest = max(folder.glob("model-10*"), key=lambda p: (p.suffix != ".meta", p.stat().st_size))
    largest.write_bytes(largest.read_bytes()[500:])
    line = cli.refused(
        f"--mode=import --env=Breakout --run_dir={tmp_path}/new", [f"--checkpoint={folder}"]
    )
    assert "damaged" in line


@pytest.mark.parametrize(
    ("variables", "flags", "cause"),
    [
        (PLAIN, "--env=Pong", "4 outputs, but the game has 6 actions"),
        (PLAIN | {"net/c1/PReLU/alphas": np.ones(3)}, "", "net/c1/PReLU/alphas"),
        (PLAIN | layer("net/lstm", 12, 24), "", "net/lstm 12x24"),
        (PLAIN | layer("net/out", 6, 3), "", "--actions=A,B,... (in order: 0 NOOP, 1 FIRE"),
        (PLAIN | layer("net/extra", 6, 1), "", "add --dueling"),
        (PLAIN | {"net/out/biases": np.full(4, np.nan)}, "", "NaN"),
        (PLAIN, "--frame_size=64", "such as --frame_size=84"),
        (PLAIN, "--layers=3@8x8/4,2@4x4/2,7", "does not fit"),
        (PLAIN, "--noisy", "does not fit"),
        (slim("a") | slim("b"), "", "--scope=a or b"),
    ],
    ids=range(10),
)
def test_what_cannot_be_represented_is_refused_by_name(cli, tmp_path, variables, flags, cause):
    path = save(tmp_path / "model", variables)
    line = cli.refused(
        f"--mode=import --env=Breakout --checkpoint={path} --run_dir={tmp_path}/run", flags
    )
    assert cause in line and not (tmp_path / "run").exists()


def test_an_imported_run_plays_exports_and_trains_on_from_its_weights(cli, tmp_path):
    flags = f"--num_envs=2 --learning_starts=20 --batch_size=4 --max_frames=80 {QUIET}"
    run, _ = imported(cli, save(tmp_path / "model", PLAIN), flags)
    assert "not empty" in cli.refused(
        f"--mode=import --env=Breakout --checkpoint={tmp_path} --run_dir={run}"
    )
    for mode in ("play", "evaluate", "export"):
        assert "at step 0" in cli.ok(f"--mode={mode} --run_dir={run} --episodes=1").out
    cli.ok(f"--run_dir={run} --steps=40")
    after, before = all_variables(run), np.float32(PLAIN["net/out/weights"])
    np.testing.assert_array_equal(after["target/output/kernel"], before)
    assert 0 < abs(after["online/output/kernel"] - before).max() < 1e-3
    shutil.rmtree(run / "graphVars/train")
    assert "are gone" in cli.refused(f"--run_dir={run} --steps=80")


@pytest.mark.slow
@pytest.mark.skipif(not LEGACY.exists(), reason="the real checkpoints are not at hand")
@pytest.mark.parametrize("name", ["sarsa", "nstep", "a3c"])
def test_real_agents_give_the_q_values_of_their_own_graphs(cli, name):
    run, result = imported(cli, LEGACY / name)
    assert "reinforcepy (detected)" in result.out
    policy = qarcade.load_policy(run)
    env = policy.make_env()
    states, score = [env.reset(seed=0)[0]], 0
    for step in range(400):
        state, reward, *_ = env.step(policy(states[-1]) if step % 100 else 1)
        states, score = [*states, state], score + reward
    assert score >= 6, "it returns the ball"

    (meta,) = (LEGACY / name).glob("*.meta")
    with tf.Graph().as_default(), v1.Session() as session:
        v1.train.import_meta_graph(str(meta), clear_devices=True).restore(
            session, str(meta.with_suffix(""))
        )
        frames = np.moveaxis(states, -1, 1)
        last = "actorout" if name == "a3c" else "denseout"
        theirs = session.run(f"network/{last}/BiasAdd:0", {"input/x-input:0": frames})
    np.testing.assert_allclose(policy.q_values(states), theirs, atol=1e-4)


def test_the_full_action_set_is_the_games_own(cli, tmp_path):
    path = save(tmp_path / "model", PLAIN | layer("net/out", 6, 9))
    run, _ = imported(cli, path, "--env=Skiing")
    assert len(qarcade.load_policy(run).action_names) == 9


def numbered(arrays):
    return {f"Variable{f'_{i}' * bool(i)}": x for i, x in enumerate(arrays)}


@pytest.mark.parametrize("biases_last", [False, True])
def test_unnamed_variables_are_paired_in_order_without_their_target_copy(
    cli, tmp_path, biases_last
):
    weights = (
        PLAIN | layer("net/fc2", 6, 6) | {name: PLAIN[name] for name in PLAIN if "out" in name}
    )
    names = ["net/c1", "net/c2", "net/fc", "net/fc2", "net/out"]
    arrays = [x for name in names for key, x in weights.items() if key.startswith(f"{name}/")]
    arrays = arrays[::2] + arrays[1::2] if biases_last else arrays
    run, _ = imported(cli, save(tmp_path / "model", numbered(arrays + [x * 0 for x in arrays])))
    assert_q(run, lambda x: forward(weights, x, names))


@pytest.mark.parametrize("named", [False, True])
def test_dueling_streams_that_split_the_last_filters(cli, tmp_path, named):
    convs = layer("Conv", 8, 8, 4, 3) | layer("Conv_1", 4, 4, 3, 4)
    advantage, value = RNG.normal(0, 0.1, (162, 4)), RNG.normal(0, 0.1, (162, 1))
    outputs = {"advantage/kernel": advantage, "value/kernel": value}
    path = save(tmp_path / "model", convs | (outputs if named else numbered([advantage, value])))
    run, _ = imported(cli, path, "" if named else "--dueling")

    def expected(x):
        halves = np.split(forward(convs, x, ["Conv", "Conv_1"]).clip(0), 2, axis=2)
        for_value, for_advantage = halves if named else halves[::-1]
        advantages = for_advantage.ravel() @ advantage
        return for_value.ravel() @ value + advantages - advantages.mean()

    assert_q(run, expected)


def test_an_actor_critic_with_some_of_the_games_actions(cli, tmp_path):
    weights = torso() | layer("net/fc", 162, 6) | layer("net/pi", 6, 3) | layer("net/v", 6, 1)
    workers = {name.replace("net", "worker"): x * 0 for name, x in weights.items()}
    path = save(tmp_path / "model", weights | workers)
    run, _ = imported(cli, path, "--actions=2,3,1 --scope=net --num_envs=2 --max_frames=80")
    policy, trunk = qarcade.load_policy(run), ["net/c1", "net/c2", "net/fc"]
    logits, value = (forward(weights, STATES[0] / 255, [*trunk, x]) for x in ("net/pi", "net/v"))
    np.testing.assert_allclose(policy.probabilities(STATES[0]), softmax(logits), atol=1e-4)
    assert policy.value(STATES[0]) == pytest.approx(value[0], abs=1e-4)
    assert policy(STATES[0]) == [2, 3, 1][logits.argmax()]
    assert (
        policy.action_names == ("RIGHT", "LEFT", "FIRE") and policy.make_env().action_space.n == 4
    )
    assert "Finished" in cli.ok(f"--run_dir={run} --steps=30", QUIET).out


def test_a_dense_actor_with_one_sigmoid_output_and_a_critic_of_its_own(cli, tmp_path):
    actor = layer("actor/fc", 4, 8) | layer("actor/out", 8, 1)
    critic = layer("critic/fc", 4, 5) | layer("critic/fc2", 5, 5) | layer("critic/out", 5, 1)
    run, result = imported(cli, save(tmp_path / "model", actor | critic), "--env=CartPole-v1")
    state = RNG.normal(size=4)
    right = 1 / (1 + np.exp(-forward(actor, state, ["actor/fc", "actor/out"])[0]))
    assert qarcade.load_policy(run).probabilities(state) == pytest.approx(
        [1 - right, right], abs=1e-5
    )
    assert "imported alone" in result.err


@pytest.mark.parametrize(
    ("names", "suffix"),
    [(("policy_net/fc", "policy_net/out"), ""),
     (("layer_with_weights-0", "layer_with_weights-1"), "/.ATTRIBUTES/VARIABLE_VALUE"),
     (("q/action_value/fc", "q/action_value/fc_1", "q/state_value/fc", "q/state_value/fc_1"), "")],
    ids=["policy net", "tf.keras", "baselines"],
)  # fmt: skip
def test_q_networks_under_other_trainers_names(cli, tmp_path, names, suffix):
    shapes = zip(names, [(4, 5), (5, 2), (4, 5), (5, 1)], strict=False)
    weights = {k: x for name, shape in shapes for k, x in layer(name, *shape).items()}
    path = save(tmp_path / "model", {name + suffix: x for name, x in weights.items()})
    policy = qarcade.load_policy(imported(cli, path, "--env=CartPole-v1")[0])
    q = forward(weights, state := RNG.normal(size=4), names[:2])
    q = q - q.mean() + forward(weights, state, names[2:]) if names[2:] else q
    assert policy.settings.algorithm == "dqn" and policy.q_values(state) == pytest.approx(
        q, abs=1e-4
    )
