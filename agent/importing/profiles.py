"""What a trainer's weights cannot tell. docs/import-export.md says where each fact comes from."""

import re
from dataclasses import dataclass
from typing import Any

from agent.importing.foreign import Foreign


@dataclass(frozen=True)
class Profile:
    telltale: str  # What gives this source away: a variable's name and shape, or the file's name.
    env: str  # The spelling that a bare game name stands for.
    settings: dict[str, Any]
    strides: tuple[int, ...] = (4, 2, 1)
    frame_order: str = "oldest"
    flatten_order: str = "hwc"
    flip_kernels: bool = False
    value_half: str | None = None  # Where dueling streams split the last filters; None guesses.
    c51_atoms: int = 0  # Outputs per action that mean C51, if the source has one.


PROFILES = {
    "reinforcepy": Profile(
        telltale=r"network/conv1/W|network-outputs/conv1/weights",
        env="{}NoFrameskip-v4",
        settings=dict(grey="ale", resize="pillow", max_pool=False, noop_max=0),
    ),
    "dopamine": Profile(
        telltale=r"Online/(.+/)?Conv/(weights|kernel)",
        env="ALE/{}-v5",
        settings=dict(grey="ale", resize="area", max_pool=True, noop_max=0),
        c51_atoms=51,
    ),
    "dennybritz": Profile(
        telltale=r"(q|q_estimator)/Conv/weights",
        env="{}-v0",
        settings=dict(
            grey="luma",
            crop="34:194,0:160",
            resize="nearest",
            max_pool=False,
            noop_max=0,
            output_relu=True,
        ),
    ),
    "async_rl": Profile(
        telltale=r"convolution2d_1/kernel 8x8x3x16",
        env="{}-v0",
        settings=dict(grey="luma709", resize="pillow", max_pool=False, noop_max=0),
    ),
    "rlcode": Profile(
        telltale=r"breakout_a3c.*actor\.h5",
        env="{}Deterministic-v4",
        settings=dict(
            grey="luma709", resize="bilinear", max_pool=False, pool_steps=True, noop_max=20,
            actions="1,2,3", auto_fire=True, algorithm="a2c", eval_sample=False,
        ),
        frame_order="newest",
    ),
    "keras_rl": Profile(
        telltale=r".*\.h5f",
        env="{}Deterministic-v4",
        settings=dict(grey="luma", resize="nearest", max_pool=False, noop_max=0),
    ),
    "nature": Profile(
        telltale=r"(?!)",
        env="{}NoFrameskip-v4",
        settings=dict(grey="ale", resize="area", max_pool=True, noop_max=30),
    ),
}  # fmt: skip


def detect(foreign: Foreign) -> str | None:
    shaped = (f"{name} {'x'.join(map(str, x.shape))}" for name, x in foreign.variables.items())
    clues = [foreign.path.name, *foreign.variables, *shaped]
    for source, profile in PROFILES.items():
        if any(re.fullmatch(profile.telltale, clue) for clue in clues):
            return source
    return None
