"""The scopes of the settings that describe a table file or accelerograms. Several commands share them."""

from collections.abc import Callable, Sequence
from dataclasses import fields, replace
from pathlib import Path
from typing import Any

from geonets.data.tables.workbooks import WORKBOOK_SUFFIXES
from geonets.errors import InputError
from geonets.scopes import Condition, Override, Scopes


def build_table_file_scopes[Context](
    get_path: Callable[[Context], str | None], path_key: str, prefix: str = ""
) -> Scopes[Context]:
    """Return the scopes of the layout settings for the file that the setting `path_key` names."""

    def is_workbook(context: Context) -> bool:
        return Path(get_path(context) or "").suffix.lower() in WORKBOOK_SUFFIXES

    file = Condition[Context](
        f"to a file given as {path_key}=", lambda context, _: get_path(context), allows_empty=True
    )
    workbook = Condition[Context](
        "to a workbook, such as an .xlsx file", lambda context, _: is_workbook(context), allows_empty=True
    )
    text = Condition[Context](
        "to a text file, such as a .csv file", lambda context, _: not is_workbook(context), allows_empty=True
    )
    scopes = {"sheet": [file, workbook], "header_row": [file], "separator": [file, text], "encoding": [file, text]}
    return {prefix + key: conditions for key, conditions in scopes.items()}


def build_record_file_scopes(get_sources: Callable[[Any], Sequence[str]]) -> Scopes[Any]:
    """Return the scopes of `PlainFileSettings`. `get_sources` maps a command's settings to its paths or record sets."""

    def changes_motions(context: Any, override: Override) -> bool:
        return any(_changes_motions(source, context.settings, override.key) for source in get_sources(context.settings))

    condition = Condition(
        "to accelerograms in plain columns whose file does not state it", changes_motions, allows_empty=True
    )
    return {key: [condition] for key in ("dt", "units", "components")}


def _changes_motions(source: str, settings: Any, key: str) -> bool:
    """Return whether reading `source` without the setting `key` fails, or gives other motions."""
    from geonets.data.records import CREDITS, PlainFileSettings, read_motions  # Numba is slow to import

    def read_metadata(plain: PlainFileSettings) -> list[tuple[object, ...]]:
        motions = read_motions(source, plain)
        return [(motion.dt, motion.component, motion.vertical, motion.acceleration_g.max()) for motion in motions]

    if source in CREDITS:
        return False
    plain = PlainFileSettings(**{field.name: getattr(settings, field.name) for field in fields(PlainFileSettings)})
    try:
        return read_metadata(replace(plain, **{key: None})) != read_metadata(plain)
    except InputError:  # the command reports any error that remains with the setting
        return True
