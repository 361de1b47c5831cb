"""What the network predicts for each action, and the loss that trains it: --head."""

from agent.networks.heads.actor import ActorHead
from agent.networks.heads.base import Head
from agent.networks.heads.categorical import CategoricalHead
from agent.networks.heads.histogram import HistogramHead
from agent.networks.heads.implicit_quantile import ImplicitQuantileHead
from agent.networks.heads.policy import PolicyHead
from agent.networks.heads.quantile import QuantileHead
from agent.networks.heads.scalar import ScalarHead
from agent.networks.heads.squashed import SquashedHead
from agent.user_code.parts import Table

HEADS: Table[Head] = Table(
    "head",
    Head,
    {
        "scalar": ScalarHead,
        "hl_gauss": HistogramHead,
        "c51": CategoricalHead,
        "qr": QuantileHead,
        "iqn": ImplicitQuantileHead,
        "policy": PolicyHead,
        "squashed": SquashedHead,
        "actor": ActorHead,
    },
)
