"""Equivalent to `geonets compare`."""

import sys

from geonets.cli import main

if __name__ == "__main__":
    sys.exit(main(["compare", *sys.argv[1:]]))
