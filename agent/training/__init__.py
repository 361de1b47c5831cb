"""The training loop, what it is handed, and the hooks that read its rounds."""
