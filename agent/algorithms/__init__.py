"""How experience becomes updates: --algorithm. Each is one file, to be read beside its paper."""

from agent.algorithms.a2c import A2C
from agent.algorithms.base import Algorithm, Needs
from agent.algorithms.dqn import DQN
from agent.algorithms.ppo import PPO
from agent.algorithms.pqn import PQN
from agent.algorithms.sarsa import SARSA
from settings import Settings

ALGORITHMS: dict[str, type[Algorithm]] = {
    "dqn": DQN,
    "sarsa": SARSA,
    "pqn": PQN,
    "a2c": A2C,
    "ppo": PPO,
}


def algorithm_of(settings: Settings) -> type[Algorithm]:
    return ALGORITHMS[settings.algorithm].form(settings)


def needs_of(settings: Settings) -> Needs:
    return algorithm_of(settings).needs(settings)


def batch_size_of(settings: Settings) -> int:
    return needs_of(settings).batch_size or settings.batch_size
