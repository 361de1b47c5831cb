"""Stable-Baselines3's side of benchmarks.equal_time, in the peers' environment.

Given ALGORITHM GAME SEED SECONDS, it trains that long on one thread with the Atari settings of
rl-baselines3-zoo 2.9, and prints its steps and the score of each game that ended.
"""

import json
import sys
import time
from typing import Any

import torch
from stable_baselines3 import DQN, PPO
from stable_baselines3.common.env_util import make_atari_env
from stable_baselines3.common.vec_env import VecFrameStack

ZOO_STEPS = 10_000_000  # What the zoo's schedules are spread over.
ZOO_DQN = dict(
    buffer_size=100_000, learning_rate=1e-4, batch_size=32, learning_starts=100_000,
    target_update_interval=1000, train_freq=4, exploration_fraction=0.1, exploration_final_eps=0.01,
)  # fmt: skip
ZOO_PPO = dict(
    n_steps=128, n_epochs=4, batch_size=256, ent_coef=0.01,
    learning_rate=lambda left: 2.5e-4 * left, clip_range=lambda left: 0.1 * left,
)  # fmt: skip
AGENTS: dict[str, Any] = {"dqn": (DQN, 1, ZOO_DQN), "ppo": (PPO, 8, ZOO_PPO)}


def main(algorithm: str, game: str, seed: str, seconds: str) -> None:
    torch.set_num_threads(1)
    agent, num_envs, settings = AGENTS[algorithm]
    # Their wrapper skips the frames. The emulator keeps the v5 ids' sticky actions.
    games = make_atari_env(
        f"ale_py:ALE/{game}-v5", num_envs, int(seed), env_kwargs={"frameskip": 1}
    )
    model = agent("CnnPolicy", VecFrameStack(games, 4), seed=int(seed), device="cpu", **settings)
    scores, deadline = list[float](), time.monotonic() + float(seconds)

    def goes_on(step: dict[str, Any], _: object) -> bool:
        # Their monitor reports whole games, with unclipped rewards.
        scores.extend(info["episode"]["r"] for info in step["infos"] if "episode" in info)
        return time.monotonic() < deadline

    model.learn(ZOO_STEPS, callback=goes_on)
    print(json.dumps({"steps": model.num_timesteps, "scores": scores}))


if __name__ == "__main__":
    main(*sys.argv[1:])
