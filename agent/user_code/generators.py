"""Gives a piece of the user's code its own `random` and `np.random`, seeded by us.

Envs that drew from the one global stream would depend on which others share their process.
"""

import contextlib
import random
from collections.abc import Iterator
from typing import Any, ClassVar

import numpy as np

_numpy: Any = np.random  # Its stubs leave the two functions for the global generator untyped.


class GlobalGenerators:
    """Within `with`, the global generators are these. They go on where they last stopped."""

    _program_is_saved: ClassVar = False

    def __init__(self, seed: np.random.SeedSequence) -> None:
        words = seed.generate_state(9)[1:]  # The first is the seed that an env's reset gets.
        self._numpy = np.random.MT19937(words[:4])
        python = random.Random(words[4:].tobytes())
        python.random()  # The first draw is slow, as it fills the generator's table.
        self._keep(python)

    def __enter__(self) -> None:
        self._program = None if self._program_is_saved else _save()
        _numpy.set_bit_generator(self._numpy)
        random.setstate(self._python)

    def __exit__(self, *_: object) -> None:
        if random.random() != self._next_draw:  # Much quicker than reading an unchanged state.
            self._keep(random)
        if self._program:
            _restore(self._program)

    @classmethod
    @contextlib.contextmanager
    def in_turn(cls) -> Iterator[None]:
        """Saves and restores the program's own generators once, for many uses in a row."""
        program, before, cls._program_is_saved = _save(), cls._program_is_saved, True
        try:
            yield
        finally:
            cls._program_is_saved = before
            _restore(program)

    def get_state(self) -> dict[str, Any]:
        return {"numpy": self._numpy.state, "python": np.array(self._python[1], np.uint32)}

    def set_state(self, state: dict[str, Any]) -> None:
        self._numpy.state, python = state["numpy"], random.Random()
        python.setstate((self._python[0], tuple(state["python"].tolist()), None))
        self._keep(python)

    def _keep(self, python: Any) -> None:
        # Without the spare value of `gauss`, whose use draws nothing and so would go unnoticed.
        self._python = (*python.getstate()[:2], None)
        self._next_draw = python.random()


def _save() -> tuple[Any, Any]:
    return _numpy.get_bit_generator(), random.getstate()


def _restore(saved: tuple[Any, Any]) -> None:
    _numpy.set_bit_generator(saved[0])
    random.setstate(saved[1])
