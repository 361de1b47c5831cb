"""Recorded episodes, kept as Minari datasets: finding, reading and writing them."""
