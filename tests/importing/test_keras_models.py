"""A model that Keras describes gives Keras's own outputs, or is refused by the layer's name."""

import json
import zipfile

import keras
import numpy as np
import pytest
from keras import layers, ops
from keras.layers import Activation, Conv2D, Dense, Flatten, ReLU, Rescaling

import qarcade
from tests.importing.test_import import imported

CARTPOLE, SMALL_BREAKOUT = "--env=CartPole-v1", "--frame_size=20"


def then(*steps):
    def apply(x):
        for step in steps:
            x = step(x)
        return x

    return apply


def q_after(*steps):
    return then(*steps, Dense(2))


def q_of_map(*steps):
    return then(*steps, Flatten(), Dense(4))


def dueling(join, value=(), advantage=()):
    def apply(x):
        x = Dense(6, "tanh")(x)
        return join(then(*value, Dense(1))(x), then(*advantage, Dense(2))(x))

    return apply


def centred(v, a):
    return v + a - ops.mean(a, axis=1, keepdims=True)


def twice(layer):
    return then(layer, layer)


def nested(body, width):
    return keras.Model(x := keras.Input((width,)), body(x))


def saved(path, body, shape=(4,)):
    """Every weight is drawn, so that no bias or statistic keeps a value that would hide it."""
    model, rng = keras.Model(x := keras.Input(shape), body(x)), np.random.default_rng(0)
    for weight in model.weights:
        if weight.ndim and "kernel" in weight.name:
            weight.assign(rng.normal(0, 1.5 / np.prod(weight.shape[:-1]) ** 0.5, weight.shape))
        elif weight.ndim:
            weight.assign(rng.uniform(0.1 if "variance" in weight.name else -1, 1, weight.shape))
    for layer in model.layers:
        if isinstance(layer, layers.Normalization):
            layer.finalize_state()
    model.save_weights(path) if path.name.endswith(".weights.h5") else model.save(path)
    return model


def assert_same_q(cli, path, model, flags=""):
    run, result = imported(cli, path, f"{CARTPOLE} {flags}")
    states = np.random.default_rng(1).normal(0, 2, (20, *model.input_shape[1:])).astype("f")
    policy = qarcade.load_policy(run)
    expected = np.reshape(model(states), (20, 2))
    assert expected.std() > 0.01
    np.testing.assert_allclose(policy.q_values(states.reshape(20, -1)), expected, atol=1e-4)
    return policy.settings, result


def refusal(cli, path, flags=CARTPOLE):
    run = path.with_name("run")
    line = cli.refused(f"--mode=import --env=Breakout --checkpoint={path} --run_dir={run}", flags)
    assert not run.exists()
    return line


EXACT = {
    "activations": lambda: q_after(
        Dense(5, "relu"), ReLU(), Dense(5), layers.Dropout(0.5), layers.ELU(), Dense(5), ops.tanh,
        Activation("linear"), Dense(5, use_bias=False),
    ),
    "output relu": lambda: then(Dense(5, "tanh"), Dense(2, "relu")),
    "scaling": lambda: then(
        layers.Normalization(), Rescaling(3, -1), Dense(5), layers.BatchNormalization(), ReLU(),
        layers.BatchNormalization(center=False), lambda x: 1 - x / 4, Dense(2), Rescaling(10, 2),
    ),
    "given statistics": lambda: q_after(
        layers.Normalization(mean=[1, 2, 3, 4], variance=[4, 3, 2, 1]), Dense(5, "relu")
    ),
    "shuffled units": lambda: q_after(
        Dense(6, "relu"), layers.Reshape((2, 3)), layers.Permute((2, 1)), Flatten()
    ),
    "shared layers": lambda: q_after(Dense(5), twice(then(Dense(5), ReLU()))),
    "nested": lambda: q_after(
        keras.Sequential([Dense(5, "relu"), nested(then(Dense(5, "tanh"), Dense(5)), 5)]),
        Dense(5, "elu"), nested(then(Dense(5), layers.BatchNormalization(), ReLU()), 5),
    ),
    "mean dueling": lambda: dueling(centred),
    "split dueling": lambda: dueling(centred, [Dense(6, "relu")], [Dense(6, "relu")]),
    "scaled dueling": lambda: dueling(
        lambda v, a: ops.relu(centred(2 * v + 1, a * np.float32([1, 3])) + 1)
    ),
    "plain sum": lambda: dueling(lambda v, a: layers.Add()([v, a])),
    "plain sum, split": lambda: dueling(lambda v, a: v + a, [Dense(6, "elu")], [Dense(6, "elu")]),
    "deep streams": lambda: dueling(
        centred, [Dense(3, "elu"), Dense(4, "relu")], [Dense(5, "elu"), Dense(2, "relu")]
    ),
}  # fmt: skip


@pytest.mark.slow
@pytest.mark.parametrize("name", EXACT)
@pytest.mark.parametrize("suffix", ["keras", "h5"])
def test_q_is_keras_own(cli, tmp_path, name, suffix):
    path = tmp_path / f"model.{suffix}"
    settings, _ = assert_same_q(cli, path, saved(path, EXACT[name]()))
    assert settings.dueling == any(word in name for word in ("dueling", "sum", "streams"))
    assert settings.split_streams == (name == "split dueling")


def test_a_sequential_model_with_a_window_of_states(cli, tmp_path):
    model = keras.Sequential([keras.Input((3, 4)), Flatten(), Dense(5, "tanh"), Dense(2)])
    model.compile("adam", "mse")
    model.save(path := tmp_path / "model.keras")
    assert assert_same_q(cli, tmp_path, model)[0].frame_stack == 3
    with zipfile.ZipFile(path) as archive:
        archive.extractall(tmp_path / "unzipped")
    assert_same_q(cli, tmp_path / "unzipped", model)


FIRST = dict(data_format="channels_first")
PICTURES = {  # The body, whether the frames come first, and what the trainer divided pixels by.
    "plain": (lambda: q_of_map(Conv2D(3, 4, 3, "same", activation="elu")), False, 255),
    "rescaled": (lambda: q_of_map(Rescaling(1 / 127.5, -1), Conv2D(3, 4, 3), ReLU()), False, 1),
    "batch norm": (
        lambda: q_of_map(lambda x: x / 255, Conv2D(3, 4, 2), layers.BatchNormalization(), ReLU(),
                         layers.BatchNormalization(), Conv2D(2, 3)), False, 1,
    ),
    "permuted": (lambda: q_of_map(layers.Permute((2, 3, 1)), Conv2D(3, 4, 3)), True, 255),
    "by filter": (lambda: q_of_map(Conv2D(3, 4, 3), layers.Permute((3, 1, 2))), False, 255),
    "channels first": (lambda: q_of_map(Conv2D(3, 4, 3, **FIRST), Flatten(**FIRST)), True, 255),
    "no convolution": (lambda: q_of_map(Rescaling(0.01), Flatten(), Dense(3, "tanh")), True, 1),
}  # fmt: skip


@pytest.mark.parametrize("name", PICTURES)
def test_q_of_pictures_is_keras_own(cli, tmp_path, name):
    (body, frames_first, divisor), path = PICTURES[name], tmp_path / "model.keras"
    states = np.random.default_rng(1).integers(256, size=(3, 20, 20, 4), dtype=np.uint8)
    fed = np.float32(np.moveaxis(states, -1, 1) if frames_first else states) / divisor
    model = saved(path, body(), fed.shape[1:])
    policy = qarcade.load_policy(imported(cli, path, SMALL_BREAKOUT)[0])
    np.testing.assert_allclose(policy.q_values(states), model(fed), atol=1e-4, rtol=1e-4)


@pytest.mark.parametrize("actions", [2, 1])
def test_an_actor_and_a_critic_that_share_nothing(cli, tmp_path, actions):
    actor = then(
        Dense(5, "tanh"), Dense(5, "tanh"), Dense(actions, "softmax" if actions > 1 else "sigmoid")
    )
    critic = then(Dense(3, "tanh"), Dense(4, "tanh"), Dense(1))
    model = saved(path := tmp_path / "model.keras", lambda x: dict(a=actor(x), b=critic(x)))
    policy = qarcade.load_policy(imported(cli, path, CARTPOLE)[0])
    outputs = model(x := np.random.default_rng(1).normal(size=(9, 4)).astype("f"))
    np.testing.assert_allclose(policy.probabilities(x)[:, -actions:], outputs["a"], atol=1e-5)
    np.testing.assert_allclose(policy.value(x), outputs["b"][:, 0], atol=1e-5)


def test_c51_needs_a_softmax_over_each_actions_atoms(cli, tmp_path):
    path, flags = tmp_path / "model.keras", f"{CARTPOLE} --head=c51 --atoms=3 --v_min=-1 --v_max=1"
    saved(path, then(Dense(5, "relu"), Dense(6, "softmax", **IT)))
    assert "culprit" in refusal(cli, path, flags)
    model = saved(path, then(Dense(5, "relu"), Dense(6), layers.Reshape((2, 3)), layers.Softmax()))
    x = np.random.default_rng(1).normal(size=(9, 4)).astype("f")
    q = qarcade.load_policy(imported(cli, path, flags)[0]).q_values(x)
    np.testing.assert_allclose(q, np.array(model(x)) @ [-1, 0, 1], atol=1e-5)


class Doubled(Dense):
    def call(self, x):
        return 2 * super().call(x)


def skipping(x):
    return layers.Add(**IT)([x := Dense(5, "relu")(x), Dense(5)(x)])


IT = dict(name="culprit")
REFUSED = {
    "stacked activations": lambda: q_after(Dense(5, "tanh"), ReLU(**IT)),
    "leaky": lambda: q_after(Dense(5), layers.LeakyReLU(**IT)),
    "capped": lambda: q_after(Dense(5), ReLU(1e6, **IT)),
    "capped at 0": lambda: q_after(Dense(5), ReLU(0, **IT)),
    "sloped": lambda: q_after(Dense(5), ReLU(negative_slope=0.1, **IT)),
    "threshold": lambda: q_after(Dense(5), ReLU(threshold=0.1, **IT)),
    "alpha": lambda: q_after(Dense(5), layers.ELU(0.5, **IT)),
    "gelu": lambda: q_after(Dense(5, "gelu", **IT)),
    "layer as activation": lambda: q_after(Dense(5, layers.LeakyReLU(), **IT)),
    "hidden softmax": lambda: q_after(Dense(5, "softmax", **IT)),
    "activated state": lambda: q_after(Activation("tanh", **IT), Dense(5)),
    "tanh output": lambda: then(Dense(5), Dense(2, "tanh", **IT)),
    "sigmoid outputs": lambda: then(Dense(5), Dense(2, "sigmoid", **IT)),
    "scaled relu output": lambda: then(Dense(5), Dense(2, "relu", **IT), Rescaling(-1)),
    "softmax over the batch": lambda: then(Dense(5), Dense(2), layers.Softmax(0, **IT)),
    "layer norm": lambda: q_after(Dense(5), layers.LayerNormalization(**IT)),
    "inverted": lambda: q_after(layers.Normalization(invert=True, **IT), Dense(5)),
    "dropout left on": lambda: q_after(
        Dense(5), lambda x: layers.Dropout(0.5, **IT)(x, training=True)
    ),
    "half precision": lambda: q_after(Dense(5, dtype="mixed_float16", **IT)),
    "subclass": lambda: q_after(Doubled(5, **IT)),
    "lambda": lambda: q_after(Dense(5, "relu"), layers.Lambda(lambda x: x * 2, **IT)),
    "skip": lambda: q_after(skipping),
    "linear skip": lambda: q_after(Dense(5), lambda x: x + Dense(5, **IT)(x)),
    "concatenated": lambda: q_after(lambda x: layers.Concatenate(**IT)([x, Dense(5)(x)])),
    "gated": lambda: dueling(lambda v, a: layers.Multiply(**IT)([v, a])),
    "rectified stream": lambda: dueling(lambda v, a: layers.Add(**IT)([ReLU()(v), a])),
    "uneven streams": lambda: dueling(centred, [Dense(6, "relu", **IT)]),
    "unlike streams": lambda: dueling(centred, [Dense(6, "relu", **IT)], [Dense(6, "tanh")]),
    "unjoined streams": lambda: then(Dense(5), lambda x: [Dense(2)(x), Dense(1, **IT)(x)]),
    "rectified critic": lambda: then(
        Dense(5), lambda x: [Dense(2, "softmax")(x), Dense(1, "relu", **IT)(x)]
    ),
}  # fmt: skip
REFUSED_MAPS = {
    "dilation": lambda: q_of_map(Conv2D(3, 3, dilation_rate=2, padding="same", **IT)),
    "groups": lambda: q_of_map(Conv2D(4, 3, groups=2, **IT)),
    "two strides": lambda: q_of_map(Conv2D(3, 3, (1, 2), **IT)),
    "pooling": lambda: q_of_map(Conv2D(3, 3), layers.MaxPooling2D(2, 1, "same", **IT)),
    "transposed": lambda: q_of_map(layers.Permute((2, 1, 3)), Conv2D(3, 3, **IT)),
    "reshaped": lambda: q_of_map(layers.Reshape((10, 40, 4)), Conv2D(3, 3, **IT)),
    "scrambled": lambda: q_of_map(layers.Reshape((4, 20, 20)), Conv2D(3, 3, **FIRST, **IT)),
    "padded offset": lambda: q_of_map(Rescaling(1, -1), Conv2D(3, 3, padding="same", **IT)),
    "dense on a map": lambda: q_of_map(Conv2D(3, 3), Dense(3, **IT)),
    "lambda on pixels": lambda: q_of_map(layers.Lambda(lambda x: x / 9, **IT), Conv2D(3, 3)),
}


@pytest.mark.parametrize("name", REFUSED | REFUSED_MAPS)
def test_what_we_cannot_compute_is_refused_by_name(cli, tmp_path, name):
    path, is_map = tmp_path / "model.keras", name in REFUSED_MAPS
    saved(path, (REFUSED | REFUSED_MAPS)[name](), (20, 20, 4) if is_map else (4,))
    assert "culprit" in refusal(cli, path, SMALL_BREAKOUT if is_map else CARTPOLE)


@pytest.mark.parametrize(
    ("join", "cause"),
    [
        (lambda v, a: v + a - ops.max(a, axis=1, keepdims=True), "(Max)"),
        (lambda v, a: v + a - ops.mean(a, axis=0, keepdims=True), "over the batch"),
        (lambda *x: layers.Lambda(lambda x: x[0] + x[1], name="join")(x), "join"),
    ],
)
def test_other_dueling_is_refused_even_with_the_flag(cli, tmp_path, join, cause):
    saved(path := tmp_path / "model.keras", dueling(join))
    assert cause in refusal(cli, path, f"{CARTPOLE} --dueling")


@pytest.mark.parametrize("suffix", ["keras", "h5", "weights.h5"])
def test_a_lambda_joins_streams_only_on_the_users_word(cli, tmp_path, suffix):
    join = layers.Lambda(lambda x: x[0] + x[1] - ops.mean(x[1], 1, keepdims=True), name="join")
    model = saved(path := tmp_path / f"model.{suffix}", dueling(lambda *x: join(x)))
    assert "--dueling" in refusal(cli, path)
    assert_same_q(cli, path, model, "--dueling --layers=6:tanh")


def test_flags_and_envs_that_contradict_the_model_are_refused(cli, tmp_path):
    saved(path := tmp_path / "model.keras", q_after(Dense(5, "tanh")))
    assert "has 5:tanh" in refusal(cli, path, f"{CARTPOLE} --layers=5")
    assert "--output_relu" in refusal(cli, path, f"{CARTPOLE} --output_relu")
    saved(path, q_of_map(Conv2D(3, 4, 4)), (21, 21, 4))  # Its map would be the same at 20.
    assert "--frame_size" in refusal(cli, path, SMALL_BREAKOUT)


class Subclassed(keras.Model):
    def __init__(self):
        super().__init__()
        self.z, self.b, self.a = Dense(4, "relu"), Dense(4, "relu"), Dense(2)

    def call(self, x):
        return self.a(self.b(self.z(x)))


def test_weights_alone_are_put_in_order(cli, tmp_path):
    deep = [Dense(5, "relu", name=f"n{99 - i}") for i in range(12)]
    model = saved(path := tmp_path / "model.weights.h5", q_after(*deep))
    assert "holds no activations" in assert_same_q(cli, path, model)[1].err

    torso = keras.Sequential([Dense(4, "relu"), Dense(4, "relu")])
    assert_same_q(cli, path, saved(path, q_after(torso, Dense(4, "relu"))))
    saved(path, q_after(torso, Dense(4, "relu", name="head")))
    assert "order of" in refusal(cli, path)


def test_a_subclassed_model_imports_only_as_weights(cli, tmp_path):
    (model := Subclassed()).compile("adam", "mse")
    model.train_on_batch(np.ones((2, 4)), np.ones((2, 2)))
    model.save(tmp_path / "model.keras")
    assert "Subclassed cannot be imported" in refusal(cli, tmp_path / "model.keras")
    model.save_weights(path := tmp_path / "model.weights.h5")
    assert_same_q(cli, path, nested(model, 4))


@pytest.mark.parametrize(
    "name", ["leaky", "layer norm", "subclass", "lambda", "skip", "concatenated"]
)
def test_weights_alone_are_refused_for_the_layers_that_they_show(cli, tmp_path, name):
    saved(path := tmp_path / "model.weights.h5", REFUSED[name]())
    assert "culprit" in refusal(cli, path)


@pytest.mark.parametrize(
    ("fault", "cause"),
    [("cut", "damaged"), ("no weights", "damaged"), ("cycle", "damaged"),
     ("huge input", "tensor of"), ("long config", "limit of 16 MiB"),
     ("large weights", "limit of"), ("bzip2", "compressed")],
)  # fmt: skip
def test_a_bad_archive_is_refused(cli, tmp_path, monkeypatch, fault, cause):
    saved(path := tmp_path / "model.keras", q_after(Dense(5, name="hidden")))
    with zipfile.ZipFile(path) as archive:
        parts = {name: archive.read(name) for name in archive.namelist()}
    config = json.loads(parts["config.json"])
    first, hidden, _ = config["config"]["layers"]
    if fault == "cycle":
        hidden["inbound_nodes"][0]["args"][0]["config"]["keras_history"][0] = "hidden"
    elif fault == "huge input":
        first["config"]["batch_shape"] = [None, 10**12]
    elif fault == "no weights":
        del parts["model.weights.h5"]
    elif fault == "large weights":
        parts["model.weights.h5"] += bytes(2**21)
        monkeypatch.setattr("utils.checkpoints.keras_file.MAX_BYTES", 2**20)
    parts["config.json"] = json.dumps(config) + " " * 2**24 * (fault == "long config")
    method = zipfile.ZIP_BZIP2 if fault == "bzip2" else zipfile.ZIP_DEFLATED
    with zipfile.ZipFile(path, "w", method) as archive:
        for name, data in parts.items():
            archive.writestr(name, data)
    if fault == "cut":
        path.write_bytes(path.read_bytes()[:500])
    assert cause in refusal(cli, path)
