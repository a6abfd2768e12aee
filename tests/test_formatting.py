import math

import pytest

from geonets.report.formatting import format_with_std


@pytest.mark.parametrize("std", [0, 1.1e-16, math.nan])
def test_score_has_three_significant_digits_when_std_is_negligible_or_nan(std):
    assert format_with_std(2 / 3, std) == "0.667"


def test_score_is_rounded_to_second_significant_digit_of_std():
    assert format_with_std(2 / 3, 0.0123) == "0.667 ± 0.012"
