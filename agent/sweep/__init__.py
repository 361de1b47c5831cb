"""Many runs from one command, scheduled on Ray."""
