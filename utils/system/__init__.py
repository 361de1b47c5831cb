"""The machine and the process: files, limits, signals, time, and loading TensorFlow."""
