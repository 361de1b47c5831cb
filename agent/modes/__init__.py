"""One module for each --mode; each has `run(options, given)`."""
