"""Makes the game that a run's settings name."""

from agent.envs import ids
from agent.envs.atari import AtariEnv
from agent.envs.base import Env, EnvSpec
from agent.envs.generic import GenericEnv
from settings import Settings


def make_env(settings: Settings) -> Env:
    env_id = ids.parse(settings.env)
    return AtariEnv(env_id, settings) if env_id.rom else GenericEnv(env_id, settings)


def env_spec(settings: Settings) -> EnvSpec:
    env = make_env(settings)
    env.close()
    return env.spec
