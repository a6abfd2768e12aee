"""Equivalent to `geonets predict`."""

import sys

from geonets.cli import main

if __name__ == "__main__":
    sys.exit(main(["predict", *sys.argv[1:]]))
