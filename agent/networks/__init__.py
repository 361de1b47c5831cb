"""The TensorFlow graph: layers, torsos, heads, losses and optimizers."""
