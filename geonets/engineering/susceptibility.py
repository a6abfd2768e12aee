"""Liquefaction susceptibility. Clay-like soils soften instead of liquefying, so the SPT procedures do not apply."""

import re

import numpy as np

from geonets.engineering.units import Array

CLAY_LIKE_PI = 7  # Boulanger & Idriss 2006
FINE_GRAINED_PCT = 50  # as in the Unified Soil Classification System
_MIN_GOVERNING_FINES_PCT = 35  # below this the sand skeleton carries the load, regardless of plasticity
# CI is the British clay of intermediate plasticity. ML, OL and CL-ML can lie on either side of PI 7.
_CLAY = re.compile(r"\b(cl|ci|ch|mh|oh|pt|clays?|peat|arcillas?|turba|argiles?)\b")
_SUSCEPTIBLE_SOIL = re.compile(r"\b([gs][wpmc]|ml|ol|np|non.?plastic|sands?|silts?|gravels?|arena|limo|grava|sable)\b")
_LAYERING = re.compile(
    r"len[st]|seam|layer|\bbed|interb|pocket|parting|band|lamin|string|streak|varv|altern|intercal|capa"
)
_CONSTITUENTS = re.compile(r"\b(with|traces?|little|some|con|avec) +\w[^,;:(]*")
# Words allowed next to the name of a clay. Any other word, such as "tailings", could be the main soil.
_DESCRIPTOR = re.compile(
    r"very|slightly|highly|moderately|medium|to|and|or|of|soft|firm|stiff|hard|dry|damp|moist|wet|saturated"
    r"|lean|fat|plastic(ity)?|low|intermediate|high|sandy|silty|gravelly|peaty|clayey|shelly|(in)?organic|fibrous"
    r"|fissured|weathered|mottled|sensitive|marine|lacustrine|glacial|alluvial|residual"
    r"|light|dark|pale|(gr[ae]y|brown|red|yellow|green|blu|black|whit|orang|oliv|tan)(e|d?ish)?"
    r"|muy|de|alta|baja|plasticidad|blanda|firme|dura|gris|café|verde|limosa|arenosa|molle|raide|grise"
)


def is_clay_by_class(description: str) -> bool | None:
    """Classify a group symbol or a soil description.

    Returns:
        True if the main soil is certainly clay or peat. False if sand, silt or gravel occurs other than as a minor
        constituent, such as in seams. None if the main soil is unknown, as in "fill with clay lenses".
    """
    text = description.casefold().replace("elastic silt", "mh")
    is_layered = _LAYERING.search(text)
    without_constituents = text if is_layered else _CONSTITUENTS.sub(",", text)
    if _SUSCEPTIBLE_SOIL.search(without_constituents):
        return False
    first_clay = _CLAY.search(without_constituents)
    if is_layered or not first_clay or "trace" in without_constituents:  # as in "peat (traces)"
        return None
    suffix = re.split(r"[,;:(]", without_constituents[first_clay.end() :])[0]
    main_phrase = without_constituents[: first_clay.end()] + suffix
    words = re.findall(r"[^\W\d_]+|%", _CLAY.sub("", main_phrase))
    return all(map(_DESCRIPTOR.fullmatch, words)) or None


def is_clay_like(plasticity_index: Array, clay_class: Array, fines_pct: Array, is_described: np.ndarray) -> np.ndarray:
    """Return a mask of clay-like samples. `plasticity_index` takes precedence over the class. NaN means unknown.

    Args:
        clay_class: the result of `is_clay_by_class` as 1, 0 or NaN.
        is_described: the sample has a class or description, recognized or not.
    """
    is_plastic = np.where(np.isnan(plasticity_index), clay_class == 1, plasticity_index >= CLAY_LIKE_PI)
    may_be_fine_grained = (clay_class == 1) | ~is_described
    do_fines_govern = np.where(np.isnan(fines_pct), may_be_fine_grained, fines_pct >= _MIN_GOVERNING_FINES_PCT)
    return is_plastic & do_fines_govern


def is_undecided(plasticity_index: Array, clay_class: Array, fines_pct: Array) -> np.ndarray:
    """Return a mask of fine-grained samples with neither a plasticity index nor a class, which may be silt or clay."""
    return (fines_pct >= FINE_GRAINED_PCT) & np.isnan(plasticity_index) & np.isnan(clay_class)
