"""Observers of training. They read the loop between rounds and never change what it learns."""
