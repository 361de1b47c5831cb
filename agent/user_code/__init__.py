"""Finds the modules and classes that a user names, and explains their errors."""
