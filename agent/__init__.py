"""The agent: its algorithms, what they are made of, and the modes that run them."""
