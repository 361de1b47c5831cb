"""The agent: games, memory, graph, and the loop that joins them."""
