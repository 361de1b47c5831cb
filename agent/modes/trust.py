"""--mode=trust: records a run as the user's own, so that it may name code and hold links."""

import os

from agent.runs.command import Command
from settings import UsageError
from utils.cli import console
from utils.run_folder import ownership
from utils.run_folder.layout import RunFolder
from utils.run_folder.run_record import RunRecord


def run(command: Command) -> int:
    if not command.options.run_dir:
        raise UsageError("--mode=trust needs --run_dir=FOLDER")
    folder = RunFolder.from_run_dir(command.options)
    record = RunRecord.read_unchecked(folder)
    ownership.claim(folder, record.identity)
    console.say(f"{folder.root} now counts as yours.")
    for name, value in record.named_code.items():
        console.say(f"It may use {console.quoted([f'--{name}={value}'])}")
    for link in ownership.outward_links(folder.root):
        console.say(f"It may follow {link} to {os.path.realpath(link)}")
    return 0
