"""Response spectra, sampled at multiples of a frame's first period T1."""

from dataclasses import dataclass

import numpy as np

from geonets.engineering.units import Array

SPECTRUM_PERIODS = np.geomspace(0.01, 20, 257)  # s. Steps of 3% resolve the peaks of a 5%-damped spectrum.
# From the higher modes to the elongated period after yielding: 0.08 to 4 times T1, five per octave.
PERIOD_RATIOS = 2 ** (np.arange(-18, 11) / 5)
ORDINATES = [f"sa_{100 * ratio:03.0f}_g" for ratio in PERIOD_RATIOS]  # column names, by percent of T1
SA_T1 = "sa_100_g"
_TAIL_START = 0.8  # the extrapolation slope is measured from this fraction of the last period


@dataclass(frozen=True)
class Spectrum:
    periods: Array  # s, increasing. The first may be 0.
    sa_g: Array

    def interpolate(self, period_s: Array) -> Array:
        """Return Sa in g at `period_s` by log-log interpolation. Extrapolation decays as 1/T² at the steepest."""
        last_period = self.periods[-1]
        slope = np.log(self._interpolate_within_range(_TAIL_START * last_period) / self.sa_g[-1]) / np.log(_TAIL_START)
        return self._interpolate_within_range(period_s) * np.maximum(period_s / last_period, 1) ** np.clip(slope, -2, 0)

    def _interpolate_within_range(self, period_s: Array) -> Array:
        is_positive = self.periods > 0
        periods, sa_g = self.periods[is_positive], self.sa_g[is_positive]
        log_interpolate_within_ranged = np.exp(np.interp(np.log(period_s), np.log(periods), np.log(sa_g)))
        return np.where(
            period_s < periods[0], np.interp(period_s, self.periods, self.sa_g), log_interpolate_within_ranged
        )

    def compute_ordinates(self, period_s: Array) -> Array:
        """Return Sa in g, [frames, ordinates], at `PERIOD_RATIOS` times the first periods `period_s`, [frames]."""
        return self.interpolate(period_s[:, None] * PERIOD_RATIOS)
