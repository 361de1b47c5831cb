"""CSV logs and TensorBoard summaries."""
