"""Equivalent to `geonets train`."""

import sys

from geonets.cli import main

if __name__ == "__main__":
    sys.exit(main(["train", *sys.argv[1:]]))
