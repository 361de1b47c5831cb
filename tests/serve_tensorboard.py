"""Serves a folder with TensorBoard's Rust loader on a free loopback port, and prints the URL."""

import sys
import time

sys.modules["tensorflow"] = None  # TensorBoard starts much faster without it.

from tensorboard import program  # noqa: E402

board = program.TensorBoard()
board.configure(logdir=sys.argv[1], host="127.0.0.1", port=0, load_fast="true")
print(board.launch(), flush=True)
time.sleep(120)
