"""Makes runs of the scoreboard the shipped agents: python -m benchmarks.ship_agents RUN...

Their weights are rounded to half precision, so that ten fit in the package. The rounded agent is
then evaluated, and that is the evaluation which it carries.
"""

import shutil
import sys
from pathlib import Path

import qarcade
from benchmarks.scoreboard import game_of, portable_settings
from utils.checkpoints.play_checkpoints import PlayCheckpoints
from utils.checkpoints.saver import in_half_precision
from utils.run_folder.layout import SUITE_AGENTS, RunFolder
from utils.run_folder.run_record import RunRecord
from utils.system import files
from utils.system.tensorflow_loader import load_tensorflow

GAMES = 10


def ship(run: RunFolder) -> None:
    settings = RunRecord.read(run).settings
    load_tensorflow(bool(settings.onednn))
    shipped = RunFolder(SUITE_AGENTS / game_of(settings.env))
    shutil.rmtree(shipped.root, ignore_errors=True)
    step, weights = PlayCheckpoints(run.play_dir).load("latest")
    PlayCheckpoints(shipped.play_dir).save(step, in_half_precision(weights))
    files.write_json(shipped.settings_file, portable_settings(run))
    evaluation = qarcade.evaluate(shipped.root, episodes=GAMES, out=shipped.evaluation_file)
    print(f"{shipped.root.name}: {evaluation['mean']:,.1f}")


if __name__ == "__main__":
    for path in sys.argv[1:]:
        ship(RunFolder(Path(path)))
