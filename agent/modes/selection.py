"""Outside training, learning flags only select among runs."""

from typing import Any

from agent.envs import ids
from settings import LEARNING_NAMES, Settings, show


def differences(settings: Settings, given: dict[str, Any]) -> list[str]:
    """The run's own values, wherever they are not what `given` asks for."""

    def same(name: str) -> bool:
        if name == "env":
            return ids.selects(given[name], settings.env)
        return given[name] in (None, getattr(settings, name))

    names = [name for name in given if name in LEARNING_NAMES and not same(name)]
    return [f"--{name}={show(getattr(settings, name))}" for name in names]
