"""Equivalent to `geonets export`."""

import sys

from geonets.cli import main

if __name__ == "__main__":
    sys.exit(main(["export", *sys.argv[1:]]))
