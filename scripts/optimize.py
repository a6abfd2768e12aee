"""Equivalent to `geonets optimize`."""

import sys

from geonets.cli import main

if __name__ == "__main__":
    sys.exit(main(["optimize", *sys.argv[1:]]))
