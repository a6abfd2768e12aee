"""A module for each command. Its docstring is the help, and its `run` takes the arguments."""
