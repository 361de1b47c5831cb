"""A Saver whose checkpoints are bytes."""

from __future__ import annotations

import contextlib
import uuid
from collections.abc import Iterator, Mapping

import numpy as np

from settings import UsageError
from utils.system.tensorflow_loader import tf, v1


class ByteSaver:
    """Goes through TensorFlow's in-memory file system. On disk a Saver reads paths as globs, so
    it cannot restore under `runs [1]`, and its writes are neither durable nor verifiable."""

    def __init__(self, variables: Mapping[str, tf.Variable] | None, name: str) -> None:
        self._variables = variables = variables or {v.op.name: v for v in v1.global_variables()}
        self._shapes = {key: variable.shape.as_list() for key, variable in variables.items()}
        self.saver = v1.train.Saver(variables, max_to_keep=None, name=name)

    def save(self, session: v1.Session) -> dict[str, bytes]:
        """The checkpoint's files, by suffix."""
        with session.graph.as_default(), scratch_folder() as folder:
            self.saver.save(session, f"{folder}/model", write_meta_graph=False, write_state=False)
            names = sorted(tf.io.gfile.listdir(folder))
            return {name.removeprefix("model"): _read(f"{folder}/{name}") for name in names}

    def restore(self, session: v1.Session, weights: Mapping[str, bytes]) -> None:
        with session.graph.as_default(), as_checkpoint(weights) as prefix:
            reader = v1.train.NewCheckpointReader(prefix)
            self._check_fit(reader.get_variable_to_shape_map())
            if tf.float16 in reader.get_variable_to_dtype_map().values():  # A Saver does not cast.
                assign(session, self._variables, read_tensors(weights))
            else:
                self.saver.restore(session, prefix)

    def _check_fit(self, saved: Mapping[str, list[int]]) -> None:
        if misfits := [
            n for n in self._shapes | dict(saved) if saved.get(n) != self._shapes.get(n)
        ]:
            name = misfits[0]
            raise UsageError(
                "the weights do not fit settings.json, so its layers, or another setting of the "
                f"network or frames, was changed: {name} is saved as {saved.get(name, 'nothing')}, "
                f"and would be {self._shapes.get(name, 'nothing')}"
            )


def read_tensors(weights: Mapping[str, bytes]) -> dict[str, np.ndarray]:
    with as_checkpoint(weights) as prefix:
        reader = v1.train.NewCheckpointReader(prefix)
        found = {n: np.asarray(reader.get_tensor(n)) for n in reader.get_variable_to_shape_map()}
    return {name: x.astype(np.float32) if x.dtype == np.float16 else x for name, x in found.items()}


def in_half_precision(weights: Mapping[str, bytes]) -> dict[str, bytes]:
    """Play weights at half the size, as the shipped agents are kept."""
    with v1.Session(graph=tf.Graph()) as session:
        halves = {
            name: v1.Variable(x.astype(np.float16)) for name, x in read_tensors(weights).items()
        }
        session.run(v1.global_variables_initializer())
        return ByteSaver(halves, "halves").save(session)


def assign(
    session: v1.Session, variables: Mapping[str, tf.Variable], values: Mapping[str, np.ndarray]
) -> None:
    """Through the variables' initializers, so it adds no op and works in a finalized graph."""
    for name, value in values.items():
        initializer = variables[name].initializer
        session.run(initializer, {initializer.inputs[1]: value})


@contextlib.contextmanager
def as_checkpoint(weights: Mapping[str, bytes]) -> Iterator[str]:
    """A prefix under which TensorFlow can read these files."""
    with scratch_folder() as folder:
        for suffix, content in weights.items():
            with tf.io.gfile.GFile(f"{folder}/model{suffix}", "wb") as file:
                file.write(content)
        try:
            yield f"{folder}/model"
        except (tf.errors.OpError, ValueError, RuntimeError, IndexError) as error:
            raise UsageError(
                f"the weights are damaged, or do not fit settings.json ({type(error).__name__})"
            ) from error


@contextlib.contextmanager
def scratch_folder() -> Iterator[str]:
    folder = f"ram://{uuid.uuid4().hex}"
    tf.io.gfile.makedirs(folder)
    try:
        yield folder
    finally:
        tf.io.gfile.rmtree(folder)


def _read(path: str) -> bytes:
    with tf.io.gfile.GFile(path, "rb") as file:
        return bytes(file.read())
