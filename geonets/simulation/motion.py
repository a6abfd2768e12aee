"""One component of ground acceleration."""

import math
from dataclasses import dataclass, replace
from fractions import Fraction

import numpy as np

from geonets.engineering.units import Array, require_above
from geonets.errors import require

_MIN_FFT_PADDING = 64  # zeros that keep the end of a record from wrapping around to its start
_MAX_DECIMATION_FACTOR = 100


@dataclass(frozen=True, eq=False)
class Motion:
    acceleration_g: Array
    dt: float
    file: str = ""
    component: str = ""
    vertical: bool | None = False  # None if the file does not specify the orientation
    earthquake: str = ""  # set for the named record sets only
    borehole: bool = False  # recorded at depth, below the soil that amplifies the surface motion

    def __post_init__(self) -> None:
        require_above("dt", self.dt)
        values = np.asarray(self.acceleration_g, dtype=float)
        require(
            values.ndim == 1 and values.size > 1 and np.isfinite(values).all(),
            f"{self.file or 'acceleration_g'} must be one series of two or more finite numbers.",
        )
        object.__setattr__(self, "acceleration_g", values)

    @property
    def name(self) -> str:
        return f"{self.file} {self.component}".strip()

    @property
    def is_surface_horizontal(self) -> bool:
        return not (self.vertical or self.borehole)

    def sample_from_rest(self, substeps: int = 1) -> Array:
        """Return the acceleration in g with a leading zero, linearly interpolated to a time step of `dt / substeps`.

        Trimmed records start at a nonzero value, which solvers treat inconsistently.
        """
        values = np.concatenate([[0.0], self.acceleration_g])
        if substeps == 1:
            return values
        interpolated = values[:-1, None] + np.diff(values)[:, None] * (np.arange(substeps) / substeps)
        return np.append(interpolated, values[-1])

    def upsample_from_rest(self, factor: int) -> Array:
        """Return `sample_from_rest()` at a time step of `dt / factor`, by band-limited (FFT) interpolation.

        Linear interpolation would underestimate the peaks of components near the Nyquist frequency.
        """
        values = self.sample_from_rest()
        if factor == 1:
            return values
        fft_length = 2 ** math.ceil(math.log2(len(values) + _MIN_FFT_PADDING))
        amplitudes = np.fft.rfft(values, fft_length)
        amplitudes[-1] /= 2  # the Nyquist bin splits into a conjugate pair in the longer transform
        return factor * np.fft.irfft(amplitudes, factor * fft_length)[: factor * (len(values) - 1) + 1]

    def resample(self, dt: float) -> Motion:
        """Return the motion at time step `dt` in s, with an anti-aliasing filter."""
        from scipy.signal import resample_poly  # slow to import, and rarely needed

        ratio = Fraction(self.dt / dt).limit_denominator(_MAX_DECIMATION_FACTOR)
        values = resample_poly(self.acceleration_g, ratio.numerator, ratio.denominator)
        return replace(self, acceleration_g=values, dt=round(self.dt / ratio, 12))
