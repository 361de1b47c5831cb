"""Keras files: a described model is imported exactly or refused, and weights alone by flags."""
