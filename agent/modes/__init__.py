"""One module for each --mode; each has `run(command)`, which returns the exit status."""
