"""Equivalent to `geonets motions`."""

import sys

from geonets.cli import main

if __name__ == "__main__":
    sys.exit(main(["motions", *sys.argv[1:]]))
