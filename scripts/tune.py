"""Equivalent to `geonets tune`."""

import sys

from geonets.cli import main

if __name__ == "__main__":
    sys.exit(main(["tune", *sys.argv[1:]]))
