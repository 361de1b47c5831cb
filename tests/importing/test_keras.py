"""Keras files, against Keras itself and against Theano's convolution as SciPy computes it."""

import json

import h5py
import keras
import numpy as np
import pytest
import scipy
import tensorflow as tf

import qarcade
from tests.importing.test_import import LEGACY, RNG, STATES, assert_q, imported


def write(path, layers, **attributes):
    """As Keras 1 lays out a file of weights."""
    with h5py.File(path, "w") as file:
        file.attrs.update(attributes, layer_names=np.array(list(layers), "S"))
        for name, arrays in layers.items():
            group, names = file.create_group(name), [f"{name}_W", f"{name}_b"][: len(arrays)]
            group.attrs["weight_names"] = np.array(names, "S")
            group.update(dict(zip(names, arrays, strict=True)))
    return path


def drawn(*shape, bias=-1):
    return [RNG.normal(0, 0.1, shape).astype("f"), RNG.normal(0, 0.1, shape[bias]).astype("f")]


def theano(layers, x):
    """`x` has its channels first. The strides are 4 and 2."""
    strides = iter((4, 2))
    for kernel, bias in layers:
        if kernel.ndim == 2:
            y = x.ravel() @ kernel + bias
        else:
            step, convolve = next(strides), scipy.signal.convolve2d
            maps = [
                sum(convolve(*pair, "valid") for pair in zip(x, k, strict=True)) for k in kernel
            ]
            y = np.array(maps)[:, ::step, ::step] + bias[:, None, None]
        x = y.clip(0)
    return y


def test_keras_1_weights_in_theanos_order(cli, tmp_path):
    layers = {
        "convolution2d_1": drawn(3, 4, 8, 8, bias=0), "convolution2d_2": drawn(2, 3, 4, 4, bias=0),
        "dense_1": drawn(162, 6), "dense_2": drawn(6, 4),
    }  # fmt: skip
    run, _ = imported(cli, write(tmp_path / "old é.h5", layers | {"flatten_1": []}))
    expected = [theano(layers.values(), x.transpose(2, 0, 1) / 255) for x in STATES]
    np.testing.assert_allclose(qarcade.load_policy(run).q_values(STATES), expected, atol=1e-4)


def test_a_model_file_gives_strides_and_activations_and_its_lambda_is_never_run(cli, tmp_path):
    x = frames = keras.Input((84, 84, 4))
    for layer in (
        keras.layers.Lambda(lambda x: x / 255, name="scale"),
        keras.layers.Conv2D(3, 8, strides=6, padding="same", activation="elu"),
        keras.layers.Conv2D(2, 3, strides=3), keras.layers.Activation("tanh"),
        keras.layers.Flatten(), keras.layers.Dropout(0.5), keras.layers.Dense(6),
        keras.layers.ReLU(),
    ):  # fmt: skip
        x = layer(x)
    model = keras.Model(frames, [keras.layers.Dense(4, "softmax")(x), keras.layers.Dense(1)(x)])
    model.save(path := tmp_path / "model.h5")
    with h5py.File(path, "r+") as file:
        config = json.loads(file.attrs["model_config"])
        config["config"]["layers"][1]["config"]["function"] = "raise SystemExit"
        file.attrs["model_config"] = json.dumps(config)
    flags = f"--mode=import --env=Breakout --checkpoint={path} --run_dir={tmp_path}/run"
    assert "scale (Lambda) cannot be imported" in cli.refused(flags)
    run, result = imported(cli, path, "--pixel_divisor=255")
    policy, (chances, values) = qarcade.load_policy(run), model(np.float32(STATES))
    np.testing.assert_allclose(policy.probabilities(STATES), chances, atol=1e-4)
    np.testing.assert_allclose(policy.value(STATES), values[:, 0], atol=1e-4)
    assert "the code of scale is not run" in result.err


def test_a_keras_1_model_in_theanos_order(cli, tmp_path):
    layers = {
        "one": drawn(3, 4, 8, 8, bias=0), "two": drawn(2, 3, 4, 4, bias=0), "flat": [],
        "hidden": drawn(162, 6), "q": drawn(6, 4),
    }  # fmt: skip
    conv = dict(
        activation="relu", border_mode="valid", dim_ordering="th", init="uniform", bias=True
    )
    configs = [
        ("Convolution2D", conv | dict(subsample=[4, 4], batch_input_shape=[None, 4, 84, 84])),
        ("Convolution2D", conv | dict(subsample=[2, 2], nb_filter=2, W_regularizer=None)),
        ("Flatten", {}),
        ("Dense", dict(activation="relu", output_dim=6)),
        ("Dense", dict(activation="linear", output_dim=4)),
    ]
    listed = [
        {"class_name": kind, "config": config | {"name": name}}
        for name, (kind, config) in zip(layers, configs, strict=True)
    ]
    model = json.dumps({"class_name": "Sequential", "config": listed})
    run, _ = imported(cli, write(tmp_path / "model.h5", layers, model_config=model))
    assert_q(run, lambda x: theano(filter(None, layers.values()), x.transpose(2, 0, 1)))


def test_a_keras_2_model_that_joins_its_streams_with_tensorflows_ops(cli, tmp_path):
    def layer(name, kind, node, **config):
        return dict(name=name, class_name=kind, config=config, inbound_nodes=[node])

    def op(name, function, x, /, **keywords):
        return layer(name, "TFOpLambda", [x, 0, 0, keywords], function=function)

    listed = [
        layer("state", "InputLayer", [], batch_input_shape=[None, 4]),
        layer("hidden", "Dense", [["state", 0, 0, {}]], activation="tanh"),
        layer("v", "Dense", [["hidden", 0, 0, {}]], activation="linear"),
        layer("a", "Dense", [["hidden", 0, 0, {}]], activation="linear"),
        op("mean", "math.reduce_mean", "a", axis=1, keepdims=True),
        op("less", "math.subtract", "v", y=["mean", 0, 0], name=None),
        op("q", "__operators__.add", "a", y=["less", 0, 0], name=None),
    ]
    config = dict(layers=listed, input_layers=[["state", 0, 0]], output_layers=[["q", 0, 0]])
    model = json.dumps({"class_name": "Functional", "config": config})
    (w, b), (wv, bv), (wa, ba) = arrays = drawn(4, 5), drawn(5, 1), drawn(5, 2)
    layers = dict(zip(("hidden", "v", "a"), arrays, strict=True))
    path = write(tmp_path / "model.h5", layers, model_config=model, keras_version="2.15.0")
    policy = qarcade.load_policy(imported(cli, path, "--env=CartPole-v1")[0])
    hidden = np.tanh((state := RNG.normal(size=4)) @ w + b)
    value, advantages = hidden @ wv + bv, hidden @ wa + ba
    np.testing.assert_allclose(
        policy.q_values(state), value + advantages - advantages.mean(), atol=1e-5
    )


def test_restart_does_not_drop_imported_weights(cli, tmp_path):
    path = write(tmp_path / "model.h5", {"dense_1": drawn(4, 5), "dense_2": drawn(5, 2)})
    cli.ok(f"--mode=import --env=CartPole-v1 --checkpoint={path} --run_dir={tmp_path}/run")
    assert "imported weights" in cli.refused(f"--run_dir={tmp_path}/run --restart")


def test_an_imported_agent_is_not_taken_for_a_paused_run(cli, tmp_path):
    path = write(tmp_path / "model.h5", {"dense_1": drawn(4, 5), "dense_2": drawn(5, 2)})
    cli.ok(f"--mode=import --env=CartPole-v1 --checkpoint={path} --run_dir={cli.data_dir}/run")
    assert " imported " in cli.ok("--mode=list").out
    assert "paused" not in cli.ok("--mode=report").err


def test_keras_rls_dueling_layer_and_window(cli, tmp_path):
    (w1, b1), (w2, b2), (w3, b3) = arrays = drawn(8, 5), drawn(5, 2), drawn(2, 3)
    layers = {f"dense_{i}": pair for i, pair in enumerate(arrays, start=1)}
    path = write(tmp_path / "dqn.h5f", layers, keras_version="2.2.3", backend="tensorflow")
    flags = f"--mode=import --env=CartPole-v1 --checkpoint={path} --run_dir={tmp_path}/run"
    assert "add --dueling" in cli.refused(flags)
    cli.ok(flags, "--dueling")
    window = RNG.normal(size=8)
    value, *advantages = ((window @ w1 + b1).clip(0) @ w2 + b2) @ w3 + b3
    q = qarcade.load_policy(tmp_path / "run").q_values(window)
    np.testing.assert_allclose(q, value + advantages - np.mean(advantages), atol=1e-5)


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        ("cut", "damaged"),
        ("link", "holds a link"),
        ("pool", "max_pooling2d_1"),
        ("other", "not a Keras file"),
    ],
)
def test_a_file_that_cannot_be_imported_is_named(cli, tmp_path, fault, cause):
    layers = {"dense_1": drawn(4, 5), "dense_2": drawn(5, 2)}
    path = write(
        tmp_path / "model.h5", layers | ({"max_pooling2d_1": []} if fault == "pool" else {})
    )
    with h5py.File(path, "r+") as file:
        if fault == "link":
            file["more"] = h5py.ExternalLink(str(write(tmp_path / "other.h5", layers)), "/")
        elif fault == "other":
            del file.attrs["layer_names"]
    if fault == "cut":
        path.write_bytes(path.read_bytes()[:2000])
    flags = f"--mode=import --env=CartPole-v1 --checkpoint={path} --run_dir={tmp_path}/run"
    assert cause in cli.refused(flags) and not (tmp_path / "run").exists()


real = pytest.mark.skipif(not LEGACY.exists(), reason="the real agents are not at hand")


@real
@pytest.mark.slow
@pytest.mark.parametrize("name", ["keras_q", "keras_a3c", "keras_actor"])
def test_real_breakout_agents_match_an_independent_reader(cli, name):
    policy = qarcade.load_policy(imported(cli, LEGACY / name)[0])
    env = policy.make_env()
    env.reset(seed=0)
    state = [env.step(1)[0] for _ in range(20)][-1]
    with h5py.File(next((LEGACY / name).iterdir())) as file:
        groups = [file[layer] for layer in file.attrs["layer_names"] if layer != b"value"]
        layers = [[np.array(g[n]) for n in g.attrs["weight_names"]] for g in groups if len(g)]
    if name == "keras_actor":
        make = keras.layers
        model = keras.Sequential([
            keras.Input((84, 84, 4)), make.Conv2D(16, 8, 4, activation="relu"),
            make.Conv2D(32, 4, 2, activation="relu"), make.Flatten(), make.Dense(256, "relu"),
            make.Dense(3),
        ])  # fmt: skip
        model.set_weights([array for pair in layers for array in pair])
        expected = model(state[None, ..., ::-1] / 255)[0]
    else:
        expected = theano(layers, state.transpose(2, 0, 1) / 255)
    np.testing.assert_allclose(policy.q_values(state), expected, atol=1e-4, rtol=1e-5)


@real
@pytest.mark.slow
def test_real_cartpole_agents(cli):
    run, _ = imported(cli, LEGACY / "keras_rl", "--env=CartPole-v1")
    assert qarcade.evaluate(run, episodes=5)["mean"] == 500

    run, _ = imported(cli, LEGACY / "mlp", "--env=CartPole-v1")
    read = tf.train.load_checkpoint(str(LEGACY / "mlp/cartpole.ckpt")).get_tensor
    x = states = RNG.normal(0, 0.2, (9, 4))
    for layer in ("main/fully_connected", "main/fully_connected_1", "main/fully_connected_2"):
        x = (q := x @ read(f"{layer}/weights") + read(f"{layer}/biases")).clip(0)
    np.testing.assert_allclose(qarcade.load_policy(run).q_values(states), q, atol=1e-4)


def test_branches_of_one_shape_are_told_apart_by_the_model_or_by_a_flag(cli, tmp_path):
    state = keras.Input((4,))
    shared = keras.layers.Activation("tanh")(
        keras.layers.Dropout(0.1)(keras.layers.Dense(5)(state))
    )
    streams = [keras.layers.Dense(5, "relu", name=name)(shared) for name in ("one", "two")]
    outputs = keras.layers.Dense(1)(streams[0]), keras.layers.Dense(2, "softmax")(streams[1])
    (model := keras.Model(state, outputs)).save(path := tmp_path / "model.h5")
    x = np.float32(RNG.normal(size=(3, 4)))

    def check(flags):
        policy = qarcade.load_policy(imported(cli, path, f"--env=CartPole-v1 {flags}")[0])
        np.testing.assert_allclose(policy.value(x), model(x)[0][:, 0], atol=1e-5)
        np.testing.assert_allclose(policy.probabilities(x), model(x)[1], atol=1e-5)

    check("")
    with h5py.File(path, "r+") as file:
        del file.attrs["model_config"]
    flags = "--algorithm=ppo --layers=5:tanh,5"
    where = f"--mode=import --env=CartPole-v1 --checkpoint={path} --run_dir={tmp_path}/run"
    assert "--value_layers" in cli.refused(where, flags)
    check(f"{flags} --value_layers=one")
