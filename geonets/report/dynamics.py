"""Figures of records and of rocking footings."""

from collections.abc import Sequence

import numpy as np
from matplotlib.figure import Figure

from geonets.engineering.rocking import compute_rocking_moment_capacity
from geonets.report.canvas import COLORS, create_panels, set_log_scale
from geonets.simulation import Motion, response_spectrum
from geonets.simulation.footing import Site, compute_static_moments


def plot_response_spectra(motions: Sequence[Motion], damping: float) -> Figure:
    """Plot the response spectra of `motions`; in grey with their median if there are more than `COLORS`."""
    figure, (axes,) = create_panels(size=(7, 4.2))
    periods = np.geomspace(0.04, 10, 160)
    spectra = np.array([response_spectrum(motion.acceleration_g, motion.dt, periods, damping) for motion in motions])
    label_each_motion = len(motions) <= len(COLORS)
    for motion, spectrum in zip(motions, spectra, strict=True):
        style = ":" if motion.borehole else "--" if motion.vertical else "-"
        line_options: dict = {"lw": 1.2, "label": motion.name} if label_each_motion else {"lw": 0.6, "color": "0.7"}
        axes.plot(periods, spectrum, style, **line_options)
    is_horizontal = [motion.is_surface_horizontal for motion in motions]
    if not label_each_motion and any(is_horizontal):
        median = np.median(spectra[is_horizontal], axis=0)
        axes.plot(periods, median, lw=2, label="median of horizontal surface components")
    title = f"Response spectra, {damping:.0%} damping; vertical dashed, borehole dotted"
    axes.set(xlabel="Period (s)", ylabel="Sa (g)", title=title)
    set_log_scale(axes, "x")
    axes.legend(*axes.get_legend_handles_labels())
    return figure


def plot_hysteresis_loops(site: Site) -> Figure:
    """Plot the moment-rotation loops of a heavily and a lightly loaded footing on `site`."""
    figure, all_axes = create_panels(2)
    phase = np.linspace(0, 4, 800)
    rotation = 0.04 * phase / 4 * np.sin(2 * np.pi * phase)
    for axes, contact_ratio in zip(all_axes, (3, 12), strict=True):
        axes.plot(rotation, compute_static_moments(contact_ratio, rotation, site), lw=1)
        for sign in (-1, 1):
            axes.axhline(
                sign * float(compute_rocking_moment_capacity(1, 1, contact_ratio)), color="0.5", ls="--", lw=0.8
            )
        axes.set(xlabel="Rotation (rad)", ylabel="M / (V·B)", ylim=(-0.5, 0.5))
        axes.set_title(f"A/Ac = {contact_ratio}; Equation 3 dashed")
    return figure
