"""A2C, PPO, --recurrent and --successor_bonus on small tasks: python -m benchmarks.actor_critics

Each run has the classic preset and the flags below. Its last weights play 100 greedy games. The
same command continues after a stop.
"""

import contextlib
import io
import tempfile
from typing import Any

import qarcade
from benchmarks.common import record_by_seed

_CARTPOLE = dict(env="CartPole-v1", eval_freq=10_000, eval_episodes=10, target_score=500)
_CUE = dict(env="benchmarks.small_envs:Cue-v0", steps=30_000)
_CHAIN = dict(env="benchmarks.small_envs:LongChain-v0", steps=80_000)
_ROOMS = dict(env="benchmarks.small_envs:Rooms-v0", steps=60_000)
ON_THREE_SEEDS: dict[str, dict[str, Any]] = {
    "cartpole a2c": _CARTPOLE | dict(algorithm="a2c"),
    "cartpole ppo": _CARTPOLE | dict(algorithm="ppo"),
    "cue ppo": _CUE | dict(algorithm="ppo"),
    "cue ppo recurrent": _CUE | dict(algorithm="ppo", recurrent=True),
}
_SPARSE: dict[str, dict[str, Any]] = {
    "chain dqn": _CHAIN | dict(epsilon_steps=5000),
    "chain ppo": _CHAIN | dict(algorithm="ppo"),
    "rooms ppo": _ROOMS | dict(algorithm="ppo"),
}
ON_FIVE_SEEDS = {
    f"{case} bonus": flags | {"successor_bonus": 1.0} for case, flags in _SPARSE.items()
}
ON_FIVE_SEEDS |= _SPARSE


def trial(case: str, seed: int) -> dict[str, Any]:
    flags = {"eval_freq": 0} | (ON_THREE_SEEDS | ON_FIVE_SEEDS)[case]
    with tempfile.TemporaryDirectory() as folder, contextlib.redirect_stdout(io.StringIO()):
        run = qarcade.train(run_dir=folder, seed=seed, video_freq=0, **flags)
        games = qarcade.curves(run)["games"]
        evaluation = qarcade.evaluate(run, episodes=100, eval_seed=1000)
    rewarded = [step for step, score in zip(games["step"], games["score"], strict=True) if score]
    first = min(rewarded, default=None)
    return {"mean": evaluation["mean"], "steps": evaluation["step"], "first_reward_at": first}


if __name__ == "__main__":
    record_by_seed("actor-critics", trial, ON_FIVE_SEEDS, (11, 12, 13, 14, 15))
    record_by_seed("actor-critics", trial, ON_THREE_SEEDS, (11, 12, 13))
