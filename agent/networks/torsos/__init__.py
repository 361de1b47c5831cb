"""The layers between a state and the head: --network."""

from agent.networks.torsos.base import Torso
from agent.networks.torsos.impala import Impala

TORSOS: dict[str, Torso] = {
    "nature": Torso("32@8x8/4 64@4x4/2 64@3x3/1 512"),
    "2013": Torso("16@8x8/4 32@4x4/2 256"),
    "compact": Torso("16@6x6/3 32@3x3/2 32@3x3/1 256"),
    "patches": Torso("16@4x4/4 32@4x4/2 32@3x3/1 256"),
    "der": Torso("32@5x5/5 64@5x5/5 256"),
    "impala": Impala("256"),
    "grid": Torso("16@3x3/1:same 128"),
    "mlp": Torso("128 128"),
}
