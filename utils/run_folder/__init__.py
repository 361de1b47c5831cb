"""A run's folder: its layout, its records, and finding or copying it."""
