"""Examples whose returns are already worked out, kept until a learning phase uses them."""

from typing import Any

import numpy as np


class KeptReturns:
    """One phase's examples are handed out, shuffled, while the next phase's are gathered."""

    def __init__(self, atoms: int, batch_size: int, rng: np.random.Generator) -> None:
        self._batch_size, self._rng = batch_size, rng
        self._example = np.dtype([
            ("row", "<i8"), ("place", "<i8"), ("weight", "<f4"),
            ("atoms", "<f4", (atoms,)), ("probs", "<f4", (atoms,)),
        ])  # fmt: skip
        self._ready = np.zeros(0, self._example)
        self._gathered = [self._ready]

    def add(self, **fields: np.ndarray) -> None:
        examples = np.zeros(fields["row"].shape, self._example)
        for name, values in fields.items():
            examples[name] = values
        self._gathered.append(examples.ravel())

    def begin_phase(self) -> None:
        """Drops what the last phase left. With less than a batch gathered, that phase goes on."""
        gathered = np.concatenate(self._gathered)
        if len(gathered) >= self._batch_size:
            self._ready = gathered[self._rng.permutation(len(gathered))]
            self._gathered = [gathered[:0]]

    def take_batch(self) -> np.ndarray | None:
        """None once the phase has no whole batch left."""
        if len(self._ready) < self._batch_size:
            return None
        batch, self._ready = np.split(self._ready, [self._batch_size])
        return batch

    def get_state(self) -> dict[str, Any]:
        return {"ready": self._ready.copy(), "gathered": np.concatenate(self._gathered)}

    def set_state(self, state: dict[str, Any]) -> None:
        self._ready, self._gathered = state["ready"], [state["gathered"]]
