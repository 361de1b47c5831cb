"""--mode=evaluate: plays many games at once under a stated protocol."""

from agent.evaluation.scoring import score
from agent.runs.command import Command
from agent.runs.finding import find_agent


def run(command: Command) -> int:
    score(find_agent(command), command.options.out)
    return 0
