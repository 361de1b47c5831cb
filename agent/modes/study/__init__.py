"""The parts of --mode=sweep."""
