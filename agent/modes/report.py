"""--mode=report: every run under --data_dir on one page."""

from agent.runs.command import Command
from agent.runs.reporting import report_on_selected


def run(command: Command) -> int:
    report_on_selected(command)
    return 0
