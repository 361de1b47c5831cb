"""--dry_run: what a sweep would need."""

from collections.abc import Sequence

from agent.sweep.schedule import TrialProgress
from utils.cli import console
from utils.cli.trial_table import print_table


def list_needs(trials: Sequence[TrialProgress]) -> None:
    rows = [
        [
            t.trial.label,
            t.state,
            str(t.trial.cpus),
            f"{t.trial.memory_bytes / 1e9:,.2f}",
            f"{t.trial.disk_bytes / 1e9:,.2f}",
            str(t.trial.plan.folder.root),
        ]
        for t in trials
    ]
    print_table(["Trial", "State", "CPUs", "Memory GB", "Disk GB", "Folder"], rows)
    memory = max(t.trial.memory_bytes for t in trials) / 1e9
    disk = sum(t.trial.disk_bytes for t in trials) / 1e9
    console.say(
        f"{console.count(len(trials), 'trial')}: up to {memory:,.2f} GB of memory each, and up to "
        f"{disk:,.2f} GB of disk in all. Nothing was started."
    )
