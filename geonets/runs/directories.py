"""Creating a run directory that never replaces another, and finding one again."""

import re
import shutil
import time
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import chain, count
from pathlib import Path

from geonets.errors import InputError, suggest_closest_name
from geonets.paths import CHECKPOINTS
from geonets.settings import read_yaml

CONFIG_FILE = "config.yaml"
METRICS_FILE = "metrics.json"  # written last, so it marks a finished run
STUDY_MARKER_FILE = "study.txt"
LEADERBOARD_FILE = "leaderboard.csv"  # created first, so it marks a comparison
_MAX_NAME_LENGTH = 100


def find_run(run: str | Path) -> Path:
    """Return the directory `run`, or that of the newest finished run of the experiment named `run`."""
    path = Path(run)
    if (path / "model").is_dir():
        return path
    if (path / "model.json").is_file():
        return path.parent
    for parent in (CHECKPOINTS / path, path):
        if markers := [marker for marker in parent.glob(f"*/{METRICS_FILE}") if (marker.parent / "model").is_dir()]:
            return max(markers, key=lambda marker: marker.stat().st_mtime_ns).parent
    if (path / CONFIG_FILE).is_file():
        raise InputError(f"{run} holds no model. A comparison saves none, and a stopped run needs `train resume=`.")
    experiment_names = sorted({marker.parents[2].name for marker in CHECKPOINTS.glob("*/*/model/model.json")})
    hint = suggest_closest_name(str(run), experiment_names) or "Train one first."
    raise InputError(f'There is no finished run "{run}". {hint}')


def read_init_directory(run_directory: Path) -> Path | None:
    """Return the `init` setting of the run's saved config, if it has one."""
    path = run_directory / CONFIG_FILE
    init = read_yaml(path).get("init") if path.is_file() else None
    return Path(init) if init else None


def build_timestamped_path(experiment: str, label: str = "") -> Path:
    """Return the default directory of a new run. TensorBoard shows its name, so `label` says what was trained."""
    return CHECKPOINTS / experiment / sanitize_directory_name(f"{time.strftime('%Y-%m-%d_%H-%M-%S')}_{label}")


def sanitize_directory_name(text: str) -> str:
    return re.sub(r"[^\w.=-]+", "_", text)[:_MAX_NAME_LENGTH].strip("_.")


def claim_directory(out: str | Path | None, default: Path, marker_file: str) -> Path:
    """Create `marker_file` in `out`, which must be empty, or else in `default`, numbered if it is taken."""
    numbered = (default.with_name(f"{default.name}_{number}") for number in count(2))
    for directory in [Path(out)] if out else chain([default], numbered):
        directory.mkdir(parents=True, exist_ok=True)
        if not any(directory.iterdir()):
            try:
                (directory / marker_file).touch(exist_ok=False)  # atomic, so only one of two concurrent runs succeeds
            except FileExistsError:
                continue
            return directory
    raise InputError(f"{out} is not empty, and a run never overwrites another. Choose another out=.")


@contextmanager
def create_run_directory(
    out: str | Path | None, default: Path, marker_file: str, keep_if_present: str | None = None
) -> Iterator[Path]:
    """Yield a directory from `claim_directory`, and roll it back on an exception.

    Args:
        keep_if_present: the name of a file that makes the directory resumable, so that it is never rolled back.
    """
    already_existed = bool(out and Path(out).is_dir())
    directory = claim_directory(out, default, marker_file)
    try:
        yield directory
    except BaseException as error:
        has_checkpoint = isinstance(error, KeyboardInterrupt) and (directory / "checkpoint").is_dir()
        if not (has_checkpoint or (keep_if_present and (directory / keep_if_present).exists())):
            for path in directory.iterdir():
                if path.is_dir():
                    shutil.rmtree(path, ignore_errors=True)
                else:
                    path.unlink()
            if not already_existed:
                directory.rmdir()
        raise
