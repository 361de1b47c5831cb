"""The time to list 1,000 runs: python -m benchmarks.big_list

They are copies of a real run's folder, with empty weights: 20 games x 10 variants x 5 seeds.
"""

import itertools
import shutil
import statistics
import tempfile
from pathlib import Path

from agent.envs import ids
from agent.runs.new_settings import resolve
from benchmarks.common import ROOT, record, run
from utils.report.reference_scores import RANDOM_AND_HUMAN
from utils.run_folder.layout import RunFolder
from utils.run_folder.run_record import RunRecord, write_status


def main() -> None:
    grid = list(itertools.product(list(RANDOM_AND_HUMAN)[:20], range(1, 11), range(5)))
    real = ROOT / "tests/fixtures/version-1/pong"
    with tempfile.TemporaryDirectory() as root:
        for game, n_step, seed in grid:
            folder = RunFolder(Path(root, game, f"{n_step}-{seed}"))
            shutil.copytree(real, folder.root, copy_function=lambda _, to: Path(to).touch())
            flags = {"env": ids.parse(game).canonical, "n_step": n_step, "seed": seed}
            new = resolve(flags)
            RunRecord(new.settings, changed=new.changed).write(folder)
            write_status(folder, "finished", 400_000, score=1.0)
        seconds = [run("--mode=list", f"--data_dir={root}") for _ in range(5)]
        empty = [run("--mode=list", f"--data_dir={root}/none") for _ in range(5)]
    results = {"seconds": statistics.median(seconds), "with_no_runs": statistics.median(empty)}
    record("big-list", {"runs": len(grid)} | {k: round(x, 2) for k, x in results.items()})


if __name__ == "__main__":
    main()
