"""TensorFlow 1 agents of other trainers, as arrays, turned into our settings and variables."""
