"""The TensorFlow graph: networks, targets, losses and optimizers."""
