"""What each Keras layer and op does to a tensor. Any class or option not listed here is refused."""

import base64
import contextlib
import functools
import math
import re
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from agent.importing.keras.tensors import (
    Features,
    Output,
    Stage,
    Sum,
    Tensor,
    Unread,
    Unsupported,
    features,
    linear,
    size_of,
    squeezed,
)
from agent.importing.pairing import Weights
from agent.networks.layer_list import ACTIVATIONS, Layer
from settings import UsageError
from utils.checkpoints.keras_file import MALFORMED
from utils.checkpoints.keras_graph import Call
from utils.cli import console

_MAX_NUMBERS = 2**28
# These do nothing outside training.
IDENTITIES = (
    "Dropout", "SpatialDropout2D", "AlphaDropout", "GaussianDropout", "GaussianNoise",
    "ActivityRegularization", "Identity",
)  # fmt: skip
# Options that the rules below read, or that do not change what a trained layer computes.
_KNOWN = re.compile(
    r"activation|strides|subsample|padding|border_mode|data_format|dim_ordering|(use_)?bias|axis"
    r"|keepdims|scale|offset|center|epsilon|mean|variance|dims|axes|target_shape|newshape|dtype"
    r"|units|filters|kernel_size|nb_.*|(in|out)put_.*|batch_.*|function.*|module|arguments"
    r"|name|trainable|autocast|init|.*_(initializer|regularizer|constraint)|momentum|synchronized"
    r"|rate|p|stddev|sigma|noise_shape|seed|l1|l2"
)
# Any other option must have this value, or else be unset.
_NEUTRAL: dict[str, Any] = dict(
    dilation_rate=[1, 1], groups=1, alpha=1, max_value=None, renorm_momentum=0.99
)
_SYNONYMS = {
    "Convolution2D": "Conv2D", "Relu": "ReLU", "Elu": "ELU", "TrueDivide": "Divide",
    "Cast": "Identity", "tf.cast": "Identity", "tf.nn.relu": "ReLU", "tf.math.tanh": "Tanh",
    "tf.nn.softmax": "Softmax", "tf.__operators__.add": "Add", "tf.math.add": "Add",
    "tf.math.subtract": "Subtract", "tf.math.multiply": "Multiply", "tf.math.truediv": "Divide",
    "tf.math.reduce_mean": "Mean",
}  # fmt: skip


def trace(
    outputs: list[Call], frame: tuple[int, ...], pixel_divisor: float | None, dueling: bool
) -> list[Tensor]:
    """The last two are the user's word on what the model's Lambda layers do."""

    size = 0

    @functools.cache
    def result(call: Call) -> Tensor:
        nonlocal size
        inputs = [result(x) if isinstance(x, Call) else x for x in call.arguments]
        with blaming(call):
            x = apply(call, _SYNONYMS.get(call.kind, call.kind), inputs)
            # A short description can ask for many large tensors, or use one kernel many times.
            size += size_of(x) + sum(array.size for array in call.weights)
            if size > _MAX_NUMBERS:
                raise Unsupported(f"with it, the model holds over {_MAX_NUMBERS:,} numbers")
        return x

    def apply(call: Call, kind: str, inputs: list[Any]) -> Tensor:
        if kind == "InputLayer":
            return _input(call, frame)
        if kind != "Lambda" and kind not in _RULES:
            raise Unsupported("our network has no such layer or op")
        _check_options(call)
        if kind == "Lambda":
            return _lambda(call, inputs, pixel_divisor, dueling)
        if kind in ("Add", "Subtract", "Mean") and any(isinstance(x, Unread) for x in inputs):
            return _unread(inputs, "", takes_mean=kind == "Mean")
        return _RULES[kind](call, *inputs)

    return [result(call) for call in outputs]


@contextlib.contextmanager
def blaming(layer: object) -> Iterator[None]:
    try:
        with np.errstate(all="ignore"):  # The weights are checked for NaN in the end.
            yield
    except Unsupported as error:
        raise UsageError(f"{layer} cannot be imported: {error}") from None
    except MALFORMED as error:
        raise UsageError(
            f"{layer} cannot be imported: its options, inputs or weights are not of the usual form"
        ) from error


def _check_options(call: Call) -> None:
    for option, value in call.config.items():
        is_set = value != _NEUTRAL[option] if option in _NEUTRAL else bool(value)
        if is_set and not _KNOWN.fullmatch(option):
            raise Unsupported(f"our network has nothing like its {option}={value}")
    dtype = call.config.get("dtype") or "float32"
    dtype = dtype["config"].get("name", dtype["class_name"]) if isinstance(dtype, dict) else dtype
    if dtype not in ("float32", "float64"):
        raise Unsupported(f"it computes in {dtype}, and our network in float32")


def _input(call: Call, frame: tuple[int, ...]) -> Tensor:
    """Finds where each number of the model's input lies in our stack of frames."""
    shape = call.config.get("batch_shape") or call.config.get("batch_input_shape")
    if not shape or None in shape[1:]:
        raise Unsupported("its shape is not fixed")
    shape = tuple(shape[1:])
    if stack := math.prod(shape) // math.prod(frame):
        state = Features.of(None, (*frame[:-1], stack * frame[-1]))
        by_frame = state.moved(lambda x: np.moveaxis(x.reshape(1, *frame[:-1], stack, -1), -2, 1))
        for x in (state, by_frame, state.moved(lambda x: np.moveaxis(x, -1, 1))):
            # We flatten some observations that the model took whole, and it may do the reverse.
            is_flat = x.index.size == math.prod(shape) and (
                len(squeezed(shape)) == 1 or len(frame) == stack == 1
            )
            if is_flat or squeezed(x.index.shape) == squeezed(shape):
                return x.moved(lambda batch: batch.reshape(1, *shape))
    raise Unsupported(
        f"its shape {shape} is not a stack of this env's frames, whose shape is {frame}; check "
        "--env, --grey and --frame_size"
    )


def _dense(call: Call, x: Tensor) -> Tensor:
    x, (kernel, bias) = features(x), _kernel_and_bias(call)
    if x.index.size != x.index.shape[-1]:
        raise Unsupported(f"its input has the shape {x.index.shape}, and needs flattening first")
    bias = bias + x.offset.ravel() @ kernel
    kernel = (x.scale.reshape(-1, 1) * kernel)[np.argsort(x.index, axis=None)]
    stage = _stage(x, Weights(call.name, kernel, bias), Layer(len(bias), activation="linear"))
    leading = x.index.shape[:-1]
    return _activation(
        call, Features.of(stage, bias.shape).moved(lambda y: y.reshape(1, *leading, -1))
    )


def _convolution(call: Call, x: Tensor) -> Tensor:
    x, (kernel, bias), config = features(x), _kernel_and_bias(call), call.config
    if config.get("dim_ordering") == "th":  # Filters, channels, rows, columns.
        kernel = kernel.transpose(2, 3, 1, 0)
    stride, other_stride = config.get("strides") or config["subsample"]
    padding = config.get("padding") or config["border_mode"]
    if stride != other_stride or len(kernel) != kernel.shape[1]:
        raise Unsupported("our convolutions have square kernels and one stride")
    if padding not in ("valid", "same"):
        raise Unsupported(f"our convolutions have no {padding} padding")
    if _is_channels_first(call):
        x = x.moved(lambda batch: np.moveaxis(batch, 1, -1))
    _, _, channels = x.index.shape
    is_in_order = (x.index.ravel() == np.arange(x.index.size)).all()
    if not is_in_order or x.index.shape != x.source_shape:
        raise Unsupported("its input has been transposed or reshaped")
    if channels != kernel.shape[2]:
        raise Unsupported(f"it takes {kernel.shape[2]} channels, and is given {channels}")
    scale, offset = x.by_unit(channels)
    if offset.any() and padding == "same":
        raise Unsupported("it pads an input that has been shifted by an offset")
    weights = Weights(call.name, kernel * scale[:, None], bias + offset @ kernel.sum(axis=(0, 1)))
    stage = _stage(x, weights, Layer(len(bias), len(kernel), stride, padding, "linear"))
    y = Features.of(stage, (*map(stage.layer.output_side, x.index.shape[:2]), len(bias)))
    if _is_channels_first(call):
        y = y.moved(lambda batch: np.moveaxis(batch, -1, 1))
    return _activation(call, y)


def _kernel_and_bias(call: Call) -> tuple[np.ndarray, np.ndarray]:
    has_bias = call.config.get("use_bias", call.config.get("bias", True))
    if len(call.weights) != 1 + has_bias:
        raise Unsupported(f"the file holds {len(call.weights)} arrays for it, not {1 + has_bias}")
    kernel, *bias = (x.astype(np.float32, casting="same_kind") for x in call.weights)
    units = kernel.shape[0 if call.config.get("dim_ordering") == "th" else -1]
    return kernel, bias[0].reshape(units) if bias else np.zeros(units)


def _stage(x: Features, weights: Weights, layer: Layer) -> Stage:
    scale = float(abs(x.scale).max()) if x.is_scaled else None
    return Stage(weights, layer, x.stage, scale)


def _is_channels_first(call: Call) -> bool:
    return call.config.get("data_format", call.config.get("dim_ordering")) in (
        "channels_first",
        "th",
    )


def _activation(call: Call, x: Tensor) -> Tensor:
    name = call.config.get("activation", _SYNONYMS.get(call.kind, call.kind).lower())
    if name in ("linear", None):
        return x
    if name in ACTIVATIONS and isinstance(x, Features):
        return x.activated(name)
    if name not in ("relu", "softmax", "sigmoid"):
        shown = name if isinstance(name, str) else name["class_name"]
        raise Unsupported(f"our network cannot apply the activation {shown} there")
    total = Sum.of(x)
    if call.config.get("axis") not in (None, -1, [-1], total.offset.ndim - 1):
        raise Unsupported("its softmax is not over the last axis")
    return Output(total, name, call.name)


def _identity(call: Call, x: Tensor) -> Tensor:
    return x


def _flatten(call: Call, x: Tensor) -> Tensor:
    first = 1 if _is_channels_first(call) else -1
    return linear(x).moved(lambda batch: np.moveaxis(batch, first, -1).reshape(len(batch), -1))


def _reshape(call: Call, x: Tensor) -> Tensor:
    # The op's shape begins with the batch's size, and the layer's does not.
    shape = call.config.get("target_shape") or call.config["newshape"][1:]
    return linear(x).moved(lambda batch: batch.reshape(len(batch), *shape))


def _transpose(call: Call, x: Tensor) -> Tensor:
    first, *axes = [0, *call.config["dims"]] if "dims" in call.config else call.config["axes"]
    if first:
        raise Unsupported("it moves the batch's axis")
    return linear(x).moved(lambda batch: batch.transpose(0, *axes))


def _rescaling(call: Call, x: Tensor) -> Tensor:
    return linear(x).scaled(_constant(call.config["scale"]), _constant(call.config["offset"]))


def _normalization(call: Call, x: Tensor) -> Tensor:
    given = call.weights[:2] or [_constant(call.config[name]) for name in ("mean", "variance")]
    mean, variance = (_along_axes(call, features(x), values) for values in given)
    deviation = np.maximum(np.sqrt(variance), 1e-7)
    return features(x).scaled(1 / deviation, -mean / deviation)


def _batch_norm(call: Call, x: Tensor) -> Tensor:
    """Outside training it is a fixed scale and offset."""
    arrays = [_along_axes(call, features(x), values) for values in call.weights]
    gamma = arrays.pop(0) if call.config.get("scale", True) else 1
    beta = arrays.pop(0) if call.config.get("center", True) else 0
    mean, variance = arrays
    scale = gamma / np.sqrt(variance + call.config["epsilon"])
    return features(x).scaled(scale, beta - mean * scale)


def _along_axes(call: Call, x: Features, values: np.ndarray) -> np.ndarray:
    if values.size == 1:
        return values.astype(float).reshape(())
    shape = np.ones(x.index.ndim + 1, int)
    shape[call.config["axis"]] = np.array([1, *x.index.shape])[call.config["axis"]]
    return values.astype(float).reshape(shape)


def _constant(value: Any) -> np.ndarray:
    if isinstance(value, Tensor):
        raise Unsupported("our network cannot multiply or divide one tensor by another")
    return np.array(value["config"]["value"] if isinstance(value, dict) else value, float)


def _add(call: Call, *inputs: Any) -> Tensor:
    tensors = [linear(x) for x in inputs if isinstance(x, Tensor)]
    total = functools.reduce(lambda a, b: Sum.of(a).plus(Sum.of(b)), tensors)
    return total.scaled(
        np.ones(()), sum((_constant(x) for x in inputs if not isinstance(x, Tensor)), np.zeros(()))
    )


def _subtract(call: Call, x: Any, y: Any) -> Tensor:
    return _add(call, x, _multiply(call, y, -1) if isinstance(y, Tensor) else -_constant(y))


def _multiply(call: Call, x: Any, y: Any) -> Tensor:
    x, y = (x, y) if isinstance(x, Tensor) else (y, x)
    return linear(x).scaled(_constant(y), np.zeros(()))


def _divide(call: Call, x: Any, y: Any) -> Tensor:
    return _multiply(call, x, 1 / _constant(y))


def _mean(call: Call, x: Tensor) -> Tensor:
    total, axis = Sum.of(x), call.config.get("axis")
    axes = tuple(np.ravel(0 if axis is None else axis) % total.offset.ndim)
    if 0 in axes:
        raise Unsupported("its mean is over the batch, and not only over the actions")
    return total.moved(lambda batch: batch.mean(axes, keepdims=bool(call.config.get("keepdims"))))


def _lambda(call: Call, inputs: list[Any], pixel_divisor: float | None, dueling: bool) -> Tensor:
    (x, *others), reason = inputs, "the code of a Lambda layer is never run"
    if isinstance(x, Features) and not x.stage and not others and x.index.ndim > 1:
        if not pixel_divisor:
            raise Unsupported(f"{reason}; if it only divides the pixels, give --pixel_divisor")
        console.warn(
            f"the code of {call.name} is not run; it is taken to divide by {pixel_divisor:g}"
        )
        return _divide(call, x, pixel_divisor)
    if any(
        isinstance(x, Features) and not (x.stage and x.stage.layer.activation == "linear")
        for x in inputs
    ):
        raise Unsupported(reason)
    if not dueling:
        raise Unsupported(f"{reason}; if it only helps to compute V + A - mean(A), add --dueling")
    return _unread(inputs, call.name, takes_mean=b"mean" in _code(call))


def _code(call: Call) -> bytes:
    """A Lambda's compiled code as plain bytes, in which the names that it uses can be seen."""
    function = call.config["function"]
    function = function["config"] if isinstance(function, dict) else function
    code = function["code"] if isinstance(function, dict) else function[0]
    with contextlib.suppress(ValueError):  # Early versions did not use base64.
        return base64.b64decode(code.replace("\n", ""), validate=True)
    return str(code).encode()


def _unread(inputs: list[Any], name: str, takes_mean: bool) -> Unread:
    stages: list[Stage] = []
    for x in inputs:
        if isinstance(x, Unread):
            stages, name, takes_mean = (
                [*stages, *x.stages],
                name or x.name,
                takes_mean or x.takes_mean,
            )
        elif isinstance(x, Features) and x.is_scaled:
            raise Unsupported("it joins a stream that has been scaled")
        else:
            stages += Sum.of(x).terms
    return Unread(tuple(dict.fromkeys(stages)), name, takes_mean)


_RULES: dict[str, Callable[..., Tensor]] = {
    "Dense": _dense, "Conv2D": _convolution, "Flatten": _flatten,
    "Reshape": _reshape, "Permute": _transpose, "Transpose": _transpose, "Rescaling": _rescaling,
    "Normalization": _normalization, "BatchNormalization": _batch_norm, "Add": _add,
    "Subtract": _subtract, "Multiply": _multiply, "Divide": _divide, "Mean": _mean,
    **dict.fromkeys(("Activation", "ReLU", "ELU", "Tanh", "Softmax", "Sigmoid"), _activation),
    **dict.fromkeys(IDENTITIES, _identity),
}  # fmt: skip
