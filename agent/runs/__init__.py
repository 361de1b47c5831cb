"""From a command's flags to a run: its settings, its name, and whether it is new or resumed."""
