"""What a trainer's weights cannot tell. docs/import-export.md says where each fact comes from."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Profile:
    telltale: str  # A variable's name that gives this source away.
    env: str  # The spelling that a bare game name stands for.
    settings: dict[str, Any]
    strides: tuple[int, ...] = (4, 2, 1)
    frame_order: str = "oldest"
    flatten_order: str = "hwc"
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
    "nature": Profile(
        telltale=r"(?!)",
        env="{}NoFrameskip-v4",
        settings=dict(grey="ale", resize="area", max_pool=True, noop_max=30),
    ),
}


def detect(names: Iterable[str]) -> str | None:
    names = list(names)
    for source, profile in PROFILES.items():
        if any(re.fullmatch(profile.telltale, name) for name in names):
            return source
    return None
