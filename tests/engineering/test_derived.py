import numpy as np
import pytest
import torch
from pytest import approx

from geonets.engineering.derived import DERIVED_INPUTS, DIRECTIONS, evaluate_on_columns, get_parameter_names

RANGES = {
    "depth_m": (0.5, 40),
    "n1_60": (0, 60),
    "fines_pct": (0, 100),
    "sigma_v_kpa": (10, 800),
    "sigma_v_eff_kpa": (5, 600),
    "magnitude": (4.5, 9.5),
    "contact_ratio": (1.1, 20),
}


def sample_columns(name, row_count):
    rng = np.random.default_rng(0)
    return {
        column: rng.uniform(*RANGES.get(column, (0.05, 2)), row_count)
        for column in get_parameter_names(DERIVED_INPUTS[name])
    }


@pytest.mark.parametrize("name", DERIVED_INPUTS)
def test_derived_input_is_monotone_in_declared_directions(name):
    columns = sample_columns(name, 20_000)
    for column, direction in DIRECTIONS[name].items():
        perturbed = evaluate_on_columns(name, DERIVED_INPUTS[name], columns | {column: columns[column] * 1.01})
        change = direction * (perturbed - evaluate_on_columns(name, DERIVED_INPUTS[name], columns))
        assert (change >= 0).all() and change.any(), column


@pytest.mark.parametrize("name", DERIVED_INPUTS)
def test_derived_input_on_tensors_matches_numpy_and_passes_gradcheck(name):
    columns = sample_columns(name, 30)
    tensors = [torch.tensor(values, requires_grad=True) for values in columns.values()]
    assert DERIVED_INPUTS[name](*tensors).detach().numpy() == approx(DERIVED_INPUTS[name](**columns), rel=1e-12)
    assert torch.autograd.gradcheck(DERIVED_INPUTS[name], tensors, fast_mode=True)
