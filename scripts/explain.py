"""Equivalent to `geonets explain`."""

import sys

from geonets.cli import main

if __name__ == "__main__":
    sys.exit(main(["explain", *sys.argv[1:]]))
