"""The time to report on 300 runs: python -m benchmarks.big_report

The runs are synthetic: 20 games x 5 variants x 3 seeds, each with 2,000 logged games.
"""

import itertools
import tempfile
from pathlib import Path

import numpy as np

from agent.envs import ids
from agent.runs.new_settings import resolve
from agent.training.hooks.game_log import COLUMNS
from benchmarks.common import record, run
from utils.logs.csv_log import to_csv
from utils.report.reference_scores import RANDOM_AND_HUMAN
from utils.run_folder.layout import RunFolder
from utils.run_folder.run_record import RunRecord, write_status

GAMES = 2000


def main() -> None:
    rng = np.random.default_rng(0)
    grid = list(itertools.product(list(RANDOM_AND_HUMAN)[:20], range(1, 6), range(3)))
    with tempfile.TemporaryDirectory() as root:
        for game, n_step, seed in grid:
            folder = RunFolder(Path(root, game, f"{n_step}-{seed}"))
            new = resolve({"env": ids.parse(game).canonical, "n_step": n_step, "seed": seed})
            RunRecord(new.settings, changed=new.changed).write(folder)
            write_status(folder, "finished", 500 * GAMES)
            rows = (
                dict.fromkeys(COLUMNS, "0.123456") | {"step": 500 * t, "seconds": t, "score": score}
                for t, score in enumerate(rng.normal(1, 9, GAMES).cumsum().tolist(), start=1)
            )
            folder.log_file.write_text(to_csv(COLUMNS, rows))
        seconds = run("--mode=report", f"--data_dir={root}")
    record("big-report", {"runs": len(grid), "seconds": round(seconds, 1)})


if __name__ == "__main__":
    main()
