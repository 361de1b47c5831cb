"""How experience becomes updates: --algorithm. Each is one file, to be read beside its paper."""

from agent.algorithms.a2c import A2C
from agent.algorithms.base import Algorithm
from agent.algorithms.bc import BC
from agent.algorithms.dqn import DQN
from agent.algorithms.ppo import PPO
from agent.algorithms.pqn import PQN
from agent.algorithms.sac import SAC
from agent.algorithms.sarsa import SARSA
from agent.user_code.parts import Table
from settings import Settings

ALGORITHMS: Table[Algorithm] = Table(
    "algorithm",
    Algorithm,
    {"dqn": DQN, "sarsa": SARSA, "pqn": PQN, "a2c": A2C, "ppo": PPO, "sac": SAC, "bc": BC},
)


def algorithm_of(settings: Settings) -> type[Algorithm]:
    return ALGORITHMS[settings.algorithm].form(settings)
