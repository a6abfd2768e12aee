"""Instantiation of what a setting names with `_target_`: a network, loss, optimiser, scheduler or callback."""

import sys
import sysconfig
import traceback
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from importlib import invalidate_caches
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from geonets.errors import InputError, format_error_line, require

# A class, or a mapping of `_target_` (a class or its import path) and that class's keyword arguments.
type Component = Callable[..., Any] | Mapping[str, Any]

_PACKAGE_DIRECTORY = str(Path(__file__).parent)
_LIBRARY_PREFIXES = ("<", sysconfig.get_path("stdlib"), sysconfig.get_path("purelib"))


def get_target_name(component: Any) -> str:
    """Return the import path of the class of `component` without importing it, or "" if it names none."""
    target = component.get("_target_", "") if isinstance(component, Mapping) else component
    if target is None or isinstance(target, str):
        return target or ""
    target = getattr(target, "func", target)
    return f"{target.__module__}.{getattr(target, '__qualname__', type(target).__name__)}"


def resolve_component(setting_name: str, component: Component) -> partial:
    """Return the class of `component` with its keyword arguments bound. Its module may be in the working directory."""
    if callable(component):
        return partial(component)
    require(
        isinstance(component, Mapping) and component.get("_target_"),
        f"{setting_name} needs a class. Name it as in {setting_name}._target_=module.Class.",
    )
    from hydra.errors import InstantiationException  # Hydra is slow to import, and most saved models do without it
    from hydra.utils import instantiate

    package = get_target_name(component).partition(".")[0]
    if package.isidentifier() and package not in sys.modules and find_spec(package) is None:
        if "" not in sys.path:
            sys.path.append("")  # an installed command does not search the working directory
        invalidate_caches()
    try:
        return instantiate({**component, "_partial_": True}, _convert_="all")
    except InstantiationException as error:
        cause = _describe_error(_find_root_cause(error))
        raise InputError(
            f"{setting_name}: {get_target_name(component)} could not be loaded ({cause}). "
            "Give module.Class, for a module that is installed or in the working directory."
        ) from error


@contextmanager
def wrap_user_errors(action: str, call_sites: Collection[str] | None = None) -> Iterator[None]:
    """Raise an error of a user's component as a one-line InputError, with the original as its cause.

    Args:
        action: the start of the message.
        call_sites: names of the geonets files that call the user's components, for a block that also runs other code
            of geonets. An error that arises in any other geonets file is a bug, and propagates unchanged.
    """
    try:
        yield
    except InputError, OSError, MemoryError:
        raise
    except Exception as error:
        origin = _list_frames(error, include_geonets=True)[-1].filename
        if call_sites is not None and origin.startswith(_PACKAGE_DIRECTORY) and Path(origin).name not in call_sites:
            raise
        raise InputError(f"{action} failed: {_describe_error(error)}") from error


def _list_frames(error: BaseException, *, include_geonets: bool) -> list[traceback.FrameSummary]:
    """Return the frames of the traceback that are in the user's code, and optionally in geonets, outermost first."""

    def is_included(filename: str) -> bool:
        return (
            include_geonets if filename.startswith(_PACKAGE_DIRECTORY) else not filename.startswith(_LIBRARY_PREFIXES)
        )

    return [frame for frame in traceback.extract_tb(error.__traceback__) if is_included(frame.filename)]


def _find_root_cause(error: BaseException) -> BaseException:
    return _find_root_cause(error.__cause__) if error.__cause__ else error


def _describe_error(error: BaseException) -> str:
    frames = _list_frames(error, include_geonets=False)
    location = f", at {Path(frames[-1].filename).name} line {frames[-1].lineno}" if frames else ""
    return f"{type(error).__name__}: {format_error_line(error)[:400]}{location}"
