"""Downloads third-party files from pinned URLs on first use, and verifies their checksums."""

import csv
import os
from pathlib import Path

from geonets.data.tables.cards import compute_sha256
from geonets.errors import InputError, require
from geonets.paths import TABLES

TIMEOUT_S = 20
RETRY_COUNT = 2


def read_sources() -> dict[str, dict[str, str]]:
    """Return, by file name, `sha256`, `url` and, for records, `dt_s`, `units` and `earthquake`."""
    with (TABLES / "sources.csv").open(encoding="utf-8") as file:
        return {row["file"]: row for row in csv.DictReader(file)}


def fetch_file(name: str) -> Path:
    """Return the verified path of the file `name`: in $GEONETS_DATA if set, and otherwise in the download cache."""
    source = read_sources()[name]
    if data_directory := os.environ.get("GEONETS_DATA"):
        path = Path(data_directory, name)
        require(path.is_file(), f"GEONETS_DATA is set, but {path} is missing. Save {source['url']} there.")
        require(
            compute_sha256(path) == source["sha256"], f"{path} has the wrong checksum. Replace it with {source['url']}."
        )
        return path
    import pooch  # deferred, because it is slow to import

    path = pooch.os_cache("geonets") / name
    pooch.get_logger().setLevel("WARNING")
    try:
        cache = pooch.Pooch(
            path.parent, "", {path.name: source["sha256"]}, {path.name: source["url"]}, retry_if_failed=RETRY_COUNT
        )
        return Path(cache.fetch(path.name, downloader=pooch.HTTPDownloader(timeout=TIMEOUT_S)))
    except (OSError, ValueError) as error:
        reason = "the download has the wrong checksum" if "hash" in str(error) else type(error).__name__
        raise InputError(
            f"Could not download {name} ({reason}). Save {source['url']} as {path}, "
            f"or set GEONETS_DATA to a directory that contains {name}."
        ) from None
