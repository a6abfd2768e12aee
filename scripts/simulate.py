"""Equivalent to `geonets simulate`."""

import sys

from geonets.cli import main

if __name__ == "__main__":
    sys.exit(main(["simulate", *sys.argv[1:]]))
