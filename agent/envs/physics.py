"""A MuJoCo simulation as plain arrays, for snapshot.py. Only an env that uses MuJoCo imports it.

Positions and velocities are not enough to resume exactly. The solver starts from its last answer,
envs read quantities that the last step derived, and some change their model at each reset.
"""

import sys
import warnings
from typing import Any

import numpy as np


def is_simulation(value: Any) -> bool:
    mujoco = sys.modules.get("mujoco")
    return mujoco is not None and isinstance(value, mujoco.MjModel | mujoco.MjData)


def holds_view(attributes: dict[str, Any]) -> str | None:
    """The name of an array that looks into a simulation. Restored, it would no longer follow it."""
    arrays = [
        x for value in attributes.values() if is_simulation(value) for x in _arrays(value).values()
    ]
    for name, value in attributes.items():
        if isinstance(value, np.ndarray) and any(np.may_share_memory(value, x) for x in arrays):
            return name
    return None


def capture(simulation: Any) -> dict[str, np.ndarray]:
    saved = {name: array.copy() for name, array in _arrays(simulation).items()}
    return saved | ({"time": np.array(simulation.time)} if hasattr(simulation, "time") else {})


def fits(simulation: Any, saved: dict[str, np.ndarray]) -> bool:
    if not is_simulation(simulation):
        return False
    shapes = {name: array.shape for name, array in saved.items() if name != "time"}
    return shapes == {name: array.shape for name, array in _arrays(simulation).items()}


def restore(simulation: Any, saved: dict[str, np.ndarray]) -> None:
    for name, array in _arrays(simulation).items():
        array[...] = saved[name]
    if "time" in saved:
        simulation.time = float(saved["time"])


def _arrays(simulation: Any) -> dict[str, np.ndarray]:
    """Views of its real numbers. Indices are left out, as MuJoCo would follow damaged ones."""
    import mujoco

    if isinstance(simulation, mujoco.MjModel):
        return _real_arrays(simulation) | _real_arrays(simulation.opt, "opt.")
    # Those that a new one lacks are the constraints' workspace, which each step fills anew.
    lasting, found = _real_arrays(mujoco.MjData(simulation.model)), _real_arrays(simulation)
    return {name: found[name] for name in lasting} | {"eq_active": simulation.eq_active}


def _real_arrays(owner: Any, prefix: str = "") -> dict[str, np.ndarray]:
    with warnings.catch_warnings(action="ignore"):  # Some are deprecated.
        members = {name: getattr(owner, name, None) for name in dir(owner) if name[0] != "_"}
    return {
        prefix + name: x
        for name, x in members.items()
        if isinstance(x, np.ndarray) and x.dtype == np.float64 and x.size and x.flags.writeable
    }
