"""The simulators that are extras: what to do if one is missing, cannot draw, or warns."""

import contextlib
import functools
import sys
import traceback

import gymnasium as gym

from agent.user_code.faults import explain
from utils.cli import console

# For each module: the simulator that needs it, and the extra that installs both.
_EXTRAS = {
    "Box2D": ("Box2D", "box2d"),
    "mujoco": ("MuJoCo", "mujoco"),
    "imageio": ("MuJoCo, with imageio,", "mujoco"),
}


def why_not_made(error: BaseException) -> str:
    for cause in (error, error.__cause__):
        if isinstance(cause, ModuleNotFoundError) and cause.name in _EXTRAS:
            simulator, extra = _EXTRAS[cause.name]
            return f"{simulator} is an extra: pip install -r requirements-{extra}.txt"
    return explain(error)


def why_not_drawn(error: BaseException) -> str:
    frames = traceback.extract_tb(error.__traceback__)
    if not any(frame.filename.endswith("mujoco_rendering.py") for frame in frames):
        return explain(error)
    return (
        f"MuJoCo could not use OpenGL ({type(error).__name__}). For videos with no display, set "
        "MUJOCO_GL=egl (on Debian: apt install libegl1) or MUJOCO_GL=osmesa (libosmesa6)"
    )


def take_mujocos_warnings(env_id: str) -> None:
    """It would print each for every copy of the env, and log it in the current folder."""
    spec = gym.registry.get(env_id)
    if "mujoco" in sys.modules or (spec and "mujoco" in str(spec.entry_point)):
        with contextlib.suppress(ImportError):
            import mujoco

            if not mujoco.get_mju_user_warning():
                mujoco.set_mju_user_warning(_warn_once)


@functools.cache
def _warn_once(message: str) -> None:
    if "is deprecated" not in message:  # Gymnasium's own models draw these.
        console.warn(f"MuJoCo: {message}")
