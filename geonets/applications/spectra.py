"""Rows for a model that reads the spectrum: each of the user's frames under each of their spectra."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import pandas as pd

from geonets.data.tables.names import parse_header
from geonets.data.tables.reading import MAX_ROWS, wrap_frame
from geonets.data.tables.schema import Schema
from geonets.data.tables.spectra import SPECTRAL_INPUTS, compute_spectral_inputs, read_spectra
from geonets.data.tables.table import Table
from geonets.engineering.spectrum import ORDINATES, PERIOD_RATIOS, SA_T1, Spectrum
from geonets.engineering.units import Array
from geonets.errors import InputError, require
from geonets.logs import logger
from geonets.models.application import Application, FitContext
from geonets.models.model import Model, append_message
from geonets.models.tasks import Columns
from geonets.serialization import stored_as

if TYPE_CHECKING:
    from geonets.simulation import Motion

NEEDED_RATIOS = (0.2, 1.5)  # of T1, which a spectrum must span, as in ASCE 7-10. Beyond them it can be extended.
_RIGID_S = 0.05  # a spectrum is flat below this period
# The keys of a frame in `geonets simulate`, and the columns that it writes. Importing `Frame` would import Numba.
FRAME_PROPERTIES = (
    *("hoop_ratio", "plastic_rotation", "post_capping_rotation", "beams", "columns", "braces", "braced_bays", "bays_m"),
    *("storey_height_m", "period_s", "floor_mass_t", "concrete_mpa", "steel_mpa", "modulus_gpa", "beam_cracking"),
    *("column_cracking", "cover_cm", "softening", "hardening", "damping", "storeys", "height_m", "cy", "braced"),
)
_YES_OR_NO = {"yes": 1, "true": 1, "y": 1, "no": 0, "false": 0, "n": 0}


@stored_as("spectra")
@dataclass
class Spectra(Application):
    option_names = ("spectrum", "records")
    usage = "Add spectrum=FILE, with period_s and columns of 5% Sa in g; or records=FILE_OR_DIR."

    @classmethod
    def fit(cls, context: FitContext) -> Self | None:
        features = context.dataset.schema.features
        return cls() if "period_s" in features and not set(ORDINATES).isdisjoint(features) else None

    def adjust_columns(self, model: Model, x: Array, columns: Columns, violations: Columns) -> None:
        """Merge the violations of the spectral inputs into one."""
        masks = [
            violations.pop(message) for message in list(violations) if message.partition(" ")[0] in SPECTRAL_INPUTS
        ]
        violations["spectrum (unlike those in training)"] = np.logical_or.reduce(masks)

    def predict_table(self, model: Model, table: Table, level: float, **options: Any) -> pd.DataFrame | None:
        require(not {"spectrum", "records"} <= set(options), "Give spectrum or records, not both.")
        if "spectrum" in options:
            spectra = read_spectra(wrap_frame(pd.DataFrame(options["spectrum"]), "The spectrum"))
        elif "records" in options:
            spectra = compute_record_spectra(options["records"])
        else:
            has_ordinates = any(model.schema.locate_column(table, name) for name in ORDINATES)
            require(has_ordinates, "This model reads the spectrum. Add spectrum=FILE or records=FILE_OR_DIR.")
            return None
        warn_unread_columns(model, table)
        return predict_with_spectra(model, table, spectra, level).reset_index(drop=True)


def warn_unread_columns(model: Model, table: Table) -> None:
    """Log each column of `table` in `FRAME_PROPERTIES` that a `model` with the input `period_s` does not read."""
    schema = model.schema
    if "period_s" not in schema.features:
        return
    quantities = {parse_header(name)[0] for name in FRAME_PROPERTIES}
    model_columns = {schema.locate_column(table, name) for name in [*schema.features, *schema.targets]}
    for column in table.cells:
        if parse_header(column)[0] in quantities and column not in model_columns:
            logger.warning(
                'The column "%s" is not an input of this model, so it has no effect on the predictions, which hold for '
                "structures like those in its training table. The column is copied to the output.",
                column,
            )


def predict_with_spectra(model: Model, frames: Table, spectra: Mapping[str, Spectrum], level: float) -> pd.DataFrame:
    """Return the results for each frame under each spectrum. Of the spectral inputs, they keep Sa(T1) and INp."""
    require(
        model.find_application(Spectra),
        "This model does not read a spectrum. Give it the inputs that it was trained on.",
    )
    table, is_extended = _pair_frames_with_spectra(
        frames.add_missing_codes(model.schema.missing_codes), spectra, model.schema
    )
    results = model.predict_table(table, level).rename(columns={SA_T1: "sa_t1_g"})
    messages = results["outside_range"].to_numpy(dtype=object, copy=True)
    append_message(messages, "spectrum (extended to span 0.08 to 4 T1)", is_extended)
    if "intensity_g" in results and "intensity_measure" not in results:
        results.insert(list(results).index("intensity_g") + 1, "intensity_measure", "inp")
    return results.assign(outside_range=messages).drop(columns=ORDINATES, errors="ignore")


def compute_record_spectra(motions: Sequence[Motion]) -> dict[str, Spectrum]:
    from geonets.data.records import select_horizontal_motions  # Numba is slow to import
    from geonets.simulation.spectra import compute_full_spectrum

    motions = select_horizontal_motions(motions, "records")
    require(len({motion.name for motion in motions}) == len(motions), "Two records share a file name. Rename one.")
    return {motion.name: compute_full_spectrum(motion) for motion in motions}


def _pair_frames_with_spectra(
    frames: Table, spectra: Mapping[str, Spectrum], schema: Schema
) -> tuple[Table, np.ndarray]:
    """A row for each frame and spectrum, with `motion` and the spectral inputs; and whose spectrum was extended."""
    row_count = len(frames.cells) * len(spectra)
    require(row_count <= MAX_ROWS, f"These frames and spectra make {row_count:,} rows, over the limit of {MAX_ROWS:,}.")
    period_s = _read_periods(frames, schema)
    inputs, is_extended = [], []
    for name, spectrum in spectra.items():
        first, last = spectrum.periods[[0, -1]]
        first = first if first > _RIGID_S else 0
        if (is_short := (first > NEEDED_RATIOS[0] * period_s) | (last < NEEDED_RATIOS[1] * period_s)).any():
            index = int(is_short.argmax())
            low, high = np.multiply(NEEDED_RATIOS, period_s[index])
            raise InputError(
                f'The spectrum "{name}" runs from {first:g} to {last:g} s, and {frames.source}, row '
                f"{frames.cells.index[index]}, needs {low:.2g} to {high:.3g} s at least. Give it up to 4 T1 if you can."
            )
        inputs.append(compute_spectral_inputs(spectrum, period_s))
        is_extended.append((first > PERIOD_RATIOS[0] * period_s) | (last < PERIOD_RATIOS[-1] * period_s * (1 - 1e-9)))
    cells = frames.cells.rename(columns={name: f"{name}_input" for name in ["motion", *SPECTRAL_INPUTS]})
    if braced := schema.locate_column(frames, "braced"):
        cells[braced] = [_YES_OR_NO.get(str(cell).strip().lower(), cell) for cell in cells[braced]]
    cells = cells.iloc[np.arange(len(cells)).repeat(len(spectra))].assign(motion=list(spectra) * len(cells))
    added = pd.DataFrame(np.stack(inputs, axis=1).reshape(row_count, -1), cells.index, SPECTRAL_INPUTS)
    return replace(frames, cells=pd.concat([cells, added], axis=1)), np.column_stack(is_extended).ravel()


def _read_periods(frames: Table, schema: Schema) -> Array:
    values = {}
    for name in [name for name in ("storeys", "height_m", "period_s", "cy") if name in schema.features]:
        if (column := schema.locate_column(frames, name)) is None:
            raise schema.build_missing_column_error(frames, name)
        values[name] = schema.read_numbers(frames, name, column)
        if (is_wrong := ~(values[name] > 0)).any():
            raise InputError(
                f"{frames.format_cell_location(column, int(is_wrong.argmax()))}: a frame needs a number above 0 here."
            )
    return values["period_s"]
