"""Compare the rocking simulator with FoRDy's experiments, using similar records because the table has no motions."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from benchmarks.common import SEED, load_experiment
from geonets.data.records import load_horizontal_motions
from geonets.data.tables.loaders import load_fordy
from geonets.engineering.intensity import compute_arias_intensity, compute_peak_ground_velocity
from geonets.models.fitting import fit_recipe
from geonets.paths import TABLES
from geonets.report.terminal import show_table
from geonets.simulation import Motion
from geonets.simulation.footing import Site, compute_rocking_response

RECORDS_PER_EVENT = 4
MIN_SETTLEMENT_PCT = 0.1


def load_measured_events() -> pd.DataFrame:
    return load_fordy(TABLES / "fordy.csv").dropna(subset="peak_rotation_rad").reset_index(drop=True)


def simulate_events(events: pd.DataFrame, motions: Sequence[Motion], ultimate_settlement: float) -> pd.DataFrame:
    """Return each event's median response to the records nearest in PGV and Arias intensity, scaled to its PGA."""
    pga = np.array([np.abs(motion.acceleration_g).max() for motion in motions])
    pgv = np.array([compute_peak_ground_velocity(motion.acceleration_g, motion.dt) for motion in motions]) / pga
    arias = np.array([compute_arias_intensity(motion.acceleration_g, motion.dt) for motion in motions]) / pga**2
    tables = []
    for width, rows in events.groupby("width_m"):
        inputs = {name: rows[[name]].to_numpy() for name in rows}
        # Arias intensity is proportional to the squared amplitude, so its logarithm has half the weight.
        distances = np.log(inputs["pgv_cm_s"] / inputs["a_max_g"] / pgv) ** 2
        distances += (np.log(inputs["arias_m_s"] / inputs["a_max_g"] ** 2 / arias) / 2) ** 2
        nearest = np.argsort(distances, axis=1)[:, :RECORDS_PER_EVENT]
        scale, site = inputs["a_max_g"] / pga[nearest], Site(width, ultimate_settlement)
        response = compute_rocking_response(
            motions, nearest, scale, inputs["contact_ratio"], inputs["slenderness"], site
        )
        overturning_rotation = 0.5 / inputs["slenderness"]
        rotation = np.fmin(response.peak_rotation_rad.reshape(nearest.shape), overturning_rotation)
        settlement = pd.DataFrame(100 * response.settlement_m.reshape(nearest.shape) / width).median(axis=1)
        columns = {"peak_rotation_rad": np.median(rotation, axis=1), "settlement_pct": settlement.to_numpy()}
        tables.append(pd.DataFrame(columns, index=rows.index))
    return pd.concat(tables).sort_index()


def score_rotations(rotation: pd.Series, events: pd.DataFrame) -> dict[str, float]:
    errors = np.log(rotation / events.peak_rotation_rad)
    return {"rotation ratio": np.exp(errors.mean()), "rmse_ln": np.sqrt((errors**2).mean())}


if __name__ == "__main__":
    events, motions, rows = load_measured_events(), load_horizontal_motions("fema_p695"), []
    for ultimate_settlement in (0.01, 0.03, 0.05, 0.1):
        simulated = simulate_events(events, motions, ultimate_settlement)
        ratios = simulated.settlement_pct / events.settlement_pct
        settlement_ratio = ratios[events.settlement_pct > MIN_SETTLEMENT_PCT].median()
        scores = score_rotations(simulated.peak_rotation_rad, events) | {"settlement ratio": settlement_ratio}
        rows.append({"model": f"simulator, ultimate_settlement {ultimate_settlement}"} | scores)
    config, dataset = load_experiment("rocking_large", "data.target=peak_rotation_rad")
    (fit,) = fit_recipe(config.build_recipe("net"), dataset, [np.arange(len(dataset.x))], SEED)
    predicted = fit.pipeline.predict(events[dataset.schema.features].to_numpy())[:, 0]
    rows.append({"model": "net trained on rocking_large"} | score_rotations(predicted, events))
    title = f"{len(events)} events. Ratios are predicted / measured; the rotation ratio is a geometric mean:"
    show_table(pd.DataFrame(rows), title)
