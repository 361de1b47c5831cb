"""Brings the envs' part of a checkpoint from before env fingerprints up to date."""

from typing import Any

_ADDED_BY_MAKE = {"OrderEnforcing", "PassiveEnvChecker", "TimeLimit"}


def upgrade_envs(state: dict[str, Any]) -> None:
    """Changes `state` in place. Its empty fingerprint matches only Atari and Gymnasium's own envs
    without wrappers; any other may have been edited, and so starts new episodes."""
    envs = state["loop"]["envs"]
    if "fingerprint" in envs:
        return
    envs["fingerprint"], envs["tables"] = {"code": {}, "start": {}}, {}
    envs["shaped_returns"] = envs["scores"].copy()
    for env in envs["envs"]:
        if isinstance(layers := env.get("layers"), list):
            env["own_reward"] = 0.0
            for layer in layers:
                layer["tables"] = {}
            if {layer["type"] for layer in layers[:-1]} - _ADDED_BY_MAKE:
                state["judge"]["protocol"]["score"] = "shaped"  # So no new score competes with it.
