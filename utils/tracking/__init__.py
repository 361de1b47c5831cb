"""Experiment trackers, for --track."""
