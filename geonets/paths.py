"""Paths of the bundled files, and atomic file writes."""

import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

_PACKAGE_ROOT = Path(__file__).parent
# The bundled directories are inside the package in a wheel, and next to it in a source checkout.
_BUNDLE_ROOT = _PACKAGE_ROOT / "bundled" if (_PACKAGE_ROOT / "bundled").is_dir() else _PACKAGE_ROOT.parent
EXPERIMENTS = _BUNDLE_ROOT / "experiments"
TABLES = _BUNDLE_ROOT / "data"
CHECKPOINTS = Path("checkpoints")


@contextmanager
def write_atomically(path: Path) -> Iterator[Path]:
    """Yield a temporary path that atomically replaces `path` if the block exits without an exception."""
    path.parent.mkdir(parents=True, exist_ok=True)
    temporary_path = path.with_name(f".{uuid.uuid4().hex[:8]}-{path.name}")
    try:
        yield temporary_path
        temporary_path.replace(path)
    finally:
        temporary_path.unlink(missing_ok=True)


def write_text(path: Path, text: str) -> None:
    with write_atomically(path) as temporary_path:
        temporary_path.write_text(text, encoding="utf-8", newline="\n")
