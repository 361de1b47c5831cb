"""Experience in NumPy: the frame store, returns, and ways to sample them."""
