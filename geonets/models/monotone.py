"""Conversion of `monotone`, which names table columns, to signs for the network's encoded inputs."""

from collections.abc import Mapping, Sequence

from geonets.data.tables.dataset import Dataset
from geonets.data.tables.names import find_column, require_column
from geonets.data.tables.schema import Schema
from geonets.engineering.derived import DERIVED_INPUTS, DIRECTIONS, get_parameter_names
from geonets.errors import InputError, require, suggest_closest_name
from geonets.models.pipeline import Encoder


def resolve_input_signs(
    requested: Mapping[str, int], derive: Sequence[str], encoder: Encoder, schema: Schema
) -> dict[str, int]:
    """Return the sign (±1) of each constrained input, propagating the `requested` signs to derived inputs."""
    input_names = dict.fromkeys([*encoder.list_input_names(schema), *schema.features, *DERIVED_INPUTS])
    signs = {
        require_column(str(name), input_names, "The list of inputs"): sign for name, sign in requested.items() if sign
    }
    for name in signs:
        require(name not in schema.categories, f'monotone: "{name}" is a category, and its levels have no order.')
        require(
            name not in DERIVED_INPUTS or name in [*derive, *schema.features],
            f"monotone: {name} is not among the inputs. Add it to derive=, or set model.monotone.{name}=0.",
        )
    # A derivable table column is included too, because it is derived when a prediction file lacks it.
    present = {*encoder.columns, *schema.features}
    derived = [
        name for name in DERIVED_INPUTS if name in present and set(get_parameter_names(DERIVED_INPUTS[name])) <= present
    ]
    for name in derived:  # DERIVED is in dependency order
        for column in [column for column in get_parameter_names(DERIVED_INPUTS[name]) if column in signs]:
            hint = f"Leave out the input {name} (see derive=), or set model.monotone.{column}=0."
            direction = DIRECTIONS[name].get(column)
            if direction is None:
                raise InputError(f"monotone.{column} cannot hold: {name} can rise or fall with {column}. {hint}")
            required_sign = signs[column] * direction
            require(
                signs.setdefault(name, required_sign) == required_sign,
                f"monotone.{column} cannot hold: it needs {name} to have the sign {required_sign}, and another "
                f"monotone input needs the opposite. {hint}",
            )
    return {name: sign for name, sign in signs.items() if name in encoder.list_input_names(schema)}


def resolve_output_indices(requested: Sequence[str | int], dataset: Dataset) -> list[int]:
    """Return the indices of the `requested` targets. Experiment targets that this run omits are ignored."""
    targets, indices = dataset.schema.targets, []
    hint = "Name the targets that monotone binds, or set model.monotone_outputs=null for all of them."
    for name in requested:
        if isinstance(name, int):
            indices.append(name)
        elif match := find_column(str(name), targets):
            indices.append(targets.index(match))
        elif name not in dataset.other_targets:
            raise InputError(
                f'monotone_outputs: there is no target "{name}". {suggest_closest_name(name, targets)} {hint}'
            )
    require(indices, f"monotone_outputs names none of {', '.join(targets)}, so monotone would bind nothing. {hint}")
    return indices
