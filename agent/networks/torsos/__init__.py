"""The layers between a state and the head: --network."""

from agent.networks.torsos.base import Torso
from agent.networks.torsos.impala import Impala
from agent.user_code.parts import Table


def _plain(layers: str) -> type[Torso]:
    return type("PlainTorso", (Torso,), {"default_layers": layers})


TORSOS: Table[Torso] = Table(
    "network",
    Torso,
    {
        "nature": _plain("32@8x8/4 64@4x4/2 64@3x3/1 512"),
        "dopamine": _plain("32@8x8/4:same 64@4x4/2:same 64@3x3/1:same 512"),
        "2013": _plain("16@8x8/4 32@4x4/2 256"),
        "compact": _plain("16@6x6/3 32@3x3/2 32@3x3/1 256"),
        "patches": _plain("16@4x4/4 32@4x4/2 32@3x3/1 256"),
        "der": _plain("32@5x5/5 64@5x5/5 256"),
        "impala": Impala,
        "grid": _plain("16@3x3/1:same 128"),
        "mlp": _plain("128 128"),
        "mlp256": _plain("256 256"),
    },
)
