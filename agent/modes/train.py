"""--mode=train: starts a run, or continues it."""

from agent.runs.command import Command
from agent.runs.launch import train
from utils.system import machine


def run(command: Command) -> int:
    result = train(command, spent=machine.seconds_since_launch())
    return 128 + result.signal if result.signal else 0
