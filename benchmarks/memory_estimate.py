"""The memory estimate beside the real peak: python -m benchmarks.memory_estimate

Each case is a short run, with a save and the diagnostics, whose replay is small enough to fill.
"""

import os
import subprocess
import tempfile

import main as command_line
from agent.runs.new_settings import new_settings
from agent.training.footprint import memory_bytes
from benchmarks.common import command, record

SHORT = (
    "--num_envs=16 --replay_size=1100 --learning_starts=1056 --steps=1152 --train_freq=32 "
    "--target_update_freq=32 --eval_freq=0 --video_freq=0 --diagnostics_freq=1152 --env_workers=0 "
    "--double --dueling"
)
CASES = (
    "--preset=fast",
    "--preset=fast --batch_size=1024 --env=Boxing",
    "--preset=fast --frame_size=512",
    "--preset=tiny --frame_size=512",
    "--preset=nature --batch_size=1024",
    "--preset=nature --batch_size=1024 --head=c51 --atoms=301",
    "--preset=nature --batch_size=1024 --head=qr --quantiles=200",
    "--preset=nature --batch_size=1024 --head=iqn --iqn_samples=64",
    "--preset=rainbow --network=der --batch_size=1024",
    "--preset=nature --network=mlp --batch_size=1024",
    "--preset=nature --network=2013 --batch_size=1024 --layer_norm=all",
)


def peak_bytes(flags: list[str]) -> int:
    with tempfile.TemporaryDirectory() as root:
        process = subprocess.Popen(command(*flags, f"--run_dir={root}"), stdout=subprocess.DEVNULL)
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise SystemExit(f"{flags} failed")
    return usage.ru_maxrss * 1024  # Linux counts it in kibibytes.


def main() -> None:
    results = {}
    for case in CASES:
        flags = f"{SHORT} {case}".split()
        estimate = memory_bytes(*new_settings(command_line.parse_flags(flags)))
        peak = peak_bytes(flags)
        results[case] = {"estimate_gb": round(estimate / 1e9, 2), "peak_gb": round(peak / 1e9, 2)}
        print(case, results[case], flush=True)
    record("memory-estimate", results)


if __name__ == "__main__":
    main()
