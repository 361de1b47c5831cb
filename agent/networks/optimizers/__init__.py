"""Rules that turn gradients into steps: --optimizer."""

from agent.networks.optimizers.adam import Adam
from agent.networks.optimizers.base import Optimizer
from agent.networks.optimizers.radam import RAdam
from agent.networks.optimizers.rmsprop import RMSProp
from agent.networks.optimizers.soap import SOAP, TwoSidedSOAP
from agent.user_code.parts import Table

OPTIMIZERS: Table[Optimizer] = Table(
    "optimizer",
    Optimizer,
    {"adam": Adam, "rmsprop": RMSProp, "radam": RAdam, "soap": SOAP, "soap2": TwoSidedSOAP},
)
