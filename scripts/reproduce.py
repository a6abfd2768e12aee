"""Equivalent to `geonets reproduce`."""

import sys

from geonets.cli import main

if __name__ == "__main__":
    sys.exit(main(["reproduce", *sys.argv[1:]]))
