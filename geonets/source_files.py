"""The user's own Python files behind a run's `_target_` settings, and the copy of them that the run keeps."""

import ast
import shutil
import site
import sys
import sysconfig
from collections.abc import Iterable, Iterator
from importlib.machinery import PathFinder
from pathlib import Path, PurePosixPath
from typing import Any

SOURCE_DIRECTORY = "source"  # within a run


def find_import_paths(settings: Any) -> Iterator[str]:
    """Yield the value of every `_target_` key in nested `settings`."""
    if isinstance(settings, dict) and "_target_" in settings:
        yield str(settings["_target_"])
    if isinstance(settings, dict | list):
        for value in settings.values() if isinstance(settings, dict) else settings:
            yield from find_import_paths(value)


def find_source_files(import_paths: Iterable[str]) -> dict[PurePosixPath, Path]:
    """Return the user's files that define `import_paths`, and those that they import, without importing any.

    Keys are paths relative to the import root. The standard library, installed packages and geonets are excluded.
    """
    files: dict[PurePosixPath, Path] = {}
    pending = list(import_paths)
    while pending:
        for relative_path, path in _locate_modules(pending.pop()):
            if relative_path not in files:
                files[relative_path] = path
                pending += _parse_imports(path, package=relative_path.parent.parts)
    return files


def copy_source_files(settings: Any, run_directory: Path) -> None:
    """Copy the user's files behind the `_target_` keys of `settings` into the run."""
    for relative_path, path in find_source_files(find_import_paths(settings)).items():
        destination = run_directory / SOURCE_DIRECTORY / relative_path
        destination.parent.mkdir(parents=True, exist_ok=True)
        if not (destination.exists() and destination.samefile(path)):
            shutil.copyfile(path, destination)


def describe_source_changes(import_paths: list[str], run_directory: Path) -> str:
    """Return sentences that name the files that differ from the run's copy and how to restore them, or ""."""
    source_directory = run_directory / SOURCE_DIRECTORY
    if not source_directory.is_dir():
        return ""
    remedy = f"The code that was trained is in {source_directory}. Copy it back, or put that directory on PYTHONPATH."
    if not (current_files := find_source_files(import_paths)):
        return f"The module of {import_paths[0]} was not found. {remedy}"
    changed_files = [
        str(relative_path)
        for relative_path, path in current_files.items()
        if not (copy := source_directory / relative_path).is_file() or copy.read_bytes() != path.read_bytes()
    ]
    return f"{', '.join(changed_files)} changed after training. {remedy}" if changed_files else ""


def _locate_modules(import_path: str) -> Iterator[tuple[PurePosixPath, Path]]:
    """Yield the (relative, absolute) path of each user's module along a dotted `import_path`."""
    names = import_path.split(".")
    if names[0] == "__main__":
        script = getattr(sys.modules["__main__"], "__file__", None)  # a notebook has none
        if script and _is_user_file(Path(script)):
            yield PurePosixPath(Path(script).name), Path(script)
        return
    if names[0] == __package__ or names[0] in sys.stdlib_module_names:
        return
    search_paths = [*sys.path, ""]  # the working directory is the last resort, as in `resolve_component`
    for depth, name in enumerate(names):
        if not name or (spec := PathFinder.find_spec(name, search_paths)) is None:
            return
        is_package = spec.submodule_search_locations is not None
        if spec.origin and _is_user_file(path := Path(spec.origin)):
            yield PurePosixPath(*names[: depth + is_package], path.name), path
        search_paths = [directory for root in search_paths if Path(directory := str(Path(root, name))).is_dir()]


def _is_user_file(path: Path) -> bool:
    library_directories = [*site.getsitepackages(), site.getusersitepackages(), sysconfig.get_path("stdlib")]
    return path.suffix == ".py" and path.is_file() and not any(map(path.is_relative_to, library_directories))


def _parse_imports(path: Path, package: tuple[str, ...]) -> Iterator[str]:
    """Yield the absolute dotted path of every name that the module at `path`, within `package`, imports."""
    try:
        tree = ast.parse(path.read_bytes())
    except SyntaxError:  # importing the module reports it
        return
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            parents = package[: len(package) - node.level + 1] if node.level else ()
            yield from (".".join(filter(None, [*parents, node.module, alias.name])) for alias in node.names)
