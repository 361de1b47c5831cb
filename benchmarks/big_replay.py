"""A 1M-frame Pong replay at 84x84, saved and resumed: python -m benchmarks.big_replay

The real trainer fills it by random play, with priorities and the Nature network in every
checkpoint, and saves each 30,000 steps: more than that network plays between two clock saves.
"""

import tempfile
from pathlib import Path

from benchmarks.common import record, run
from utils.run_folder.layout import RunFolder
from utils.run_folder.run_record import read_status

FULL, SAVE_STEPS, SAVES = 1_000_000, 30_000, 3
FLAGS = (
    "--preset=nature", "--per", "--num_envs=16", "--learning_starts=100M", "--compress_replay",
    "--env_workers=2", "--video_freq=0", "--eval_freq=0", "--checkpoint_seconds=0",
)  # fmt: skip


def main() -> None:
    with tempfile.TemporaryDirectory() as root:
        folder, flags = RunFolder(Path(root)), (*FLAGS, f"--run_dir={root}")
        run(*flags, f"--steps={FULL}", "--checkpoint_steps=100k")
        pauses, starts = [], []
        for save in range(1, SAVES + 1):
            seconds = run(*flags, f"--steps={FULL + save * SAVE_STEPS}", "--checkpoint_steps=0")
            timing = read_status(folder)["timing"]
            pauses.append(round(timing["saving"], 2))
            starts.append(round(seconds - timing["seconds"], 1))
        disk = sum(path.stat().st_size for path in folder.train_dir.rglob("*") if path.is_file())
    results = {"disk_gb": round(disk / 1e9, 3), "save_seconds": pauses, "resume_seconds": starts}
    record("big-replay", results)


if __name__ == "__main__":
    main()
