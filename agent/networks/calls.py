"""Session calls that are made over and over."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from utils.system.tensorflow_loader import tf, v1


class RepeatedCalls:
    """`session.run` for a flat list of fetches. Each kind of call is prepared only once.

    `session.run` works out what to feed and fetch on every call, in Python. For a small network
    that is a fifth of a pass, and no other thread can run Python meanwhile."""

    def __init__(self, session: v1.Session) -> None:
        self._session = session
        self._prepared: dict[Any, Callable[..., list[Any]]] = {}

    def __call__(
        self, fetches: Sequence[tf.Tensor | tf.Operation], feed: Mapping[tf.Tensor, Any]
    ) -> list[Any]:
        kind = tuple(fetches), tuple(feed)
        if kind not in self._prepared:
            self._prepared[kind] = self._prepare(*kind)
        return self._prepared[kind](*feed.values())

    def _prepare(
        self, fetches: Sequence[tf.Tensor | tf.Operation], fed: Sequence[tf.Tensor]
    ) -> Callable[..., list[Any]]:
        from tensorflow.core.protobuf.config_pb2 import CallableOptions

        is_op = [isinstance(x, tf.Operation) for x in fetches]
        options = CallableOptions(feed=[x.name for x in fed])
        for x, op in zip(fetches, is_op, strict=True):
            (options.target if op else options.fetch).append(x.name)
        # The public `make_callable` falls back on `session.run` as soon as anything is fed.
        run = self._session._make_callable_from_options(options)
        dtypes = [x.dtype.as_numpy_dtype for x in fed]

        def call(*values: Any) -> list[Any]:
            results = iter(run(*map(np.asarray, values, dtypes)))
            return [None if op else next(results) for op in is_op]

        return call
