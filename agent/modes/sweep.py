"""--mode=sweep: trains and evaluates a grid of settings, or searches among them; then reports."""

import platform

from agent.runs.command import Command
from agent.sweep.running import run_grid, run_search
from settings import UsageError


def run(command: Command) -> int:
    if platform.system() == "Windows" and not command.options.dry_run:
        raise UsageError(
            "--mode=sweep stops its trials with POSIX signals, which Windows lacks; run it under "
            "WSL, or train the runs one by one and compare them with --mode=report"
        )
    if command.options.run_dir:
        raise UsageError("--run_dir names one run, and a sweep makes many; give --data_dir")
    return run_search(command) if command.options.search else run_grid(command)
