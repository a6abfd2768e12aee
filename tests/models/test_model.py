import numpy as np
import pandas as pd
from pytest import approx

from tests.helpers import train_test_model


def test_intervals_cover_ninety_percent_and_widen_with_the_error():
    rng = np.random.default_rng(0)
    x = rng.uniform(-1, 1, 6000)
    frame = pd.DataFrame({"x": x, "y": x + rng.normal(size=6000) * np.where(x > 0, 0.5, 0.1)})
    result = train_test_model(frame[:1000]).predict(frame[1000:])
    assert result.y.between(result.y_low, result.y_high).mean() == approx(0.9, abs=0.025)
    width = result.y_high - result.y_low
    assert width[result.x > 0.3].mean() > 1.8 * width[result.x < -0.3].mean()


def test_interval_of_a_positive_target_is_non_negative():
    x = np.linspace(0.01, 1, 80)
    y = np.abs(x + np.random.default_rng(0).normal(0, 0.3, 80))
    model = train_test_model(pd.DataFrame({"x": x, "y": y}), log_target=False)
    assert (model.predict(pd.DataFrame({"x": [-5, 0, 0.1]})).y_low >= 0).all()


def test_outside_range_names_out_of_range_missing_and_unusual_inputs():
    rng = np.random.default_rng(0)
    depth = rng.uniform(1, 20, 150)
    frame = pd.DataFrame({"depth": depth, "stress": 18 * depth + rng.normal(0, 4, 150), "n": rng.uniform(1, 40, 150)})
    model = train_test_model(frame.assign(y=depth + frame.n))
    rows = pd.DataFrame([[10, 180, 20], [10, 180, 90], [3, 330, 20], [10, 180, None]], columns=frame.columns)
    inside, out_of_range, unusual, missing = model.predict(rows).outside_range
    assert (inside, out_of_range, missing) == ("", "n", "n (missing)")
    assert unusual.startswith(("depth (unusual", "stress (unusual"))
    assert not model.predict(frame).outside_range.any()


def test_domain_accepts_in_distribution_rows_and_flags_an_interior_void():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(1300, 8)), columns=list("abcdefgh"))
    model = train_test_model(frame[:300].assign(y=frame.a + frame.b))
    assert model.predict(frame[300:]).outside_range.str.contains("unusual").mean() < 0.05
    angle = rng.uniform(0, 2 * np.pi, 200)
    ring_model = train_test_model(pd.DataFrame({"a": np.cos(angle), "b": np.sin(angle), "y": angle}))
    assert "unusual" in ring_model.predict(pd.DataFrame({"a": [0], "b": [0]})).outside_range[0]
