"""The simulators that are extras: what to do if one is missing, cannot draw, or warns."""

import contextlib
import functools
import sys
import traceback
from collections.abc import Iterator
from typing import Any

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
            return (
                f"{simulator} is an extra that is not installed: pip install -r "
                f"requirements-{extra}.txt"
            )
    return explain(error)


def why_not_drawn(error: BaseException) -> str:
    frames = traceback.extract_tb(error.__traceback__)
    if not any(frame.filename.endswith("mujoco_rendering.py") for frame in frames):
        return explain(error)
    return (
        f"MuJoCo could not use OpenGL ({type(error).__name__}). For videos with no display, set "
        "MUJOCO_GL=egl (on Debian: apt install libegl1) or MUJOCO_GL=osmesa (libosmesa6)"
    )


@contextlib.contextmanager
def tracking_camera(env: gym.Env[Any, Any]) -> Iterator[None]:
    """Meanwhile MuJoCo draws from the model's camera that follows the body, unless the user has
    chosen one. Gymnasium 1.4's own stands still, and a robot soon walks out of its view."""
    inner: Any = env.unwrapped
    renderer = getattr(inner, "mujoco_renderer", None)
    chosen = any("camera" in name for name in (inner.spec.kwargs if inner.spec else ()))
    if renderer is None or chosen or getattr(renderer, "camera_id", None) != -1:
        yield
        return
    import mujoco

    # This is -1 again if the model has no such camera.
    renderer.camera_id = mujoco.mj_name2id(inner.model, mujoco.mjtObj.mjOBJ_CAMERA, "track")
    try:
        yield
    finally:
        renderer.camera_id = -1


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
