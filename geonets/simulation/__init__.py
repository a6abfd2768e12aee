"""Batched response-history analysis of oscillators, frames and rocking footings, compiled with Numba."""

from geonets.simulation.motion import Motion
from geonets.simulation.oscillator import OscillatorResponse, oscillator_response
from geonets.simulation.spectra import compute_intensity_measures, response_spectrum

__all__ = ["Motion", "OscillatorResponse", "compute_intensity_measures", "oscillator_response", "response_spectrum"]
