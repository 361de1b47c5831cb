"""The command line's text: flagfiles, typed values, help, messages and progress."""
