"""Loaders that convert published tables to canonical column names and units. Each table has a card in data/."""

import pickle
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from geonets.engineering.piles import compute_davisson_capacity
from geonets.engineering.units import FOOT_M, INCH_M, KIP_KN, PSF_KPA

_HANNA_COLUMNS = [
    *("depth_m", "n1_60", "fines_pct", "water_depth_m", "sigma_v_kpa", "sigma_v_eff_kpa", "a_threshold_g"),
    *("csr", "vs_m_s", "friction_deg", "magnitude", "a_max_g", "liquefied"),
]
_INVALID_TEST_IDS = (65, 185, 220, 221, 447, 858)  # displacements of 14 to 118 inches
_TOPPLED_EVENT_ID = "PWRI_S-3-P-1"
_PILE_TYPES = {
    "STLP": "steel pipe",
    "CONC": "precast concrete",
    "HPIL": "H-pile",
    "CIPC": "cast in pipe",
    "TIMB": "timber",
    "RAYC": "Raymond",
}


def _load_hanna(path: Path) -> pd.DataFrame:
    table = pd.read_csv(path).set_axis(_HANNA_COLUMNS, axis=1)
    change = table[["depth_m", "water_depth_m", "a_max_g"]].diff()
    is_new_borehole = ~(change.depth_m > 0) | (change.water_depth_m != 0) | (change.a_max_g != 0)
    return table.assign(borehole=is_new_borehole.cumsum())


def _normalize_earthquake(title: str) -> str:
    """Return a canonical name. A magnitude of type M distinguishes two events with the same year and location."""
    year, location, scale, magnitude = re.findall(r"(\d{4})\s*(.+?)\s+(M\w?)=([\d.]+)", title)[0]
    return f"{year} {re.sub('[ -]', '', location).title()}" + (f" M{magnitude}" if scale == "M" else "")


def _load_cetin(path: Path) -> pd.DataFrame:
    raw = pd.read_csv(path, sep=";", nrows=210).rename(columns=str.strip)
    raw = raw[raw["Liquefied?"].isin(["Yes", "No"])]
    return pd.DataFrame(
        {
            "earthquake": raw["Earthquake"].map(_normalize_earthquake),
            "depth_m": raw["Critical Depth (ft)"] * FOOT_M,
            "n1_60": raw["(N1) 60"],
            "fines_pct": raw["FC %"],
            "water_depth_m": raw["Water Depth (ft)"] * FOOT_M,
            "sigma_v_kpa": raw["sv (psf)"] * PSF_KPA,
            "sigma_v_eff_kpa": raw["sv' (psf)"] * PSF_KPA,
            "magnitude": raw["Magnitude for KMw"],
            "a_max_g": raw["a max (g)"],
            "liquefied": raw["Liquefied?"],
        }
    )


def _load_kiefa(path: Path) -> pd.DataFrame:
    names = ["shaft_friction_deg", "toe_friction_deg", "toe_stress_kpa", "length_m", "area_m2", "capacity_kn", "site"]
    return pd.read_csv(path).dropna(how="all").set_axis(names, axis=1)


class ArrayUnpickler(pickle.Unpickler):
    """Unpickles NumPy arrays, and rejects every other global."""

    def find_class(self, module: str, name: str) -> Any:
        is_numpy = module in ("numpy", "numpy.core.numeric", "numpy.core.multiarray")
        if is_numpy and name in ("dtype", "ndarray", "_frombuffer", "_reconstruct"):
            return super().find_class(module.replace(".core", "._core"), name)
        raise pickle.UnpicklingError(f"{module}.{name} is not allowed")


def load_test_points(path: Path) -> pd.DataFrame:
    """Return one row per point of each load-settlement curve in the pickle at `path`, in feet, inches and kips."""
    with path.open("rb") as file:
        content = ArrayUnpickler(file).load()
    points = pd.DataFrame(content["data"], columns=content["feature_names"]).infer_objects()
    return points.assign(id=content["ids"], load=content["target"])


def _load_mlgeo(path: Path) -> pd.DataFrame:
    points = load_test_points(path)
    points = points[(points.direction == "COMP") & (points.avg_cnval > 0) & ~points.id.isin(_INVALID_TEST_IDS)]
    rows = []
    for _, curve in points.groupby("id"):
        pile = curve.iloc[0]
        stiffness, diameter = pile.aeol * KIP_KN / INCH_M, pile.diameter * INCH_M
        load, settlement = curve.load.to_numpy(float) * KIP_KN, curve.displacement.to_numpy(float) * INCH_M
        rows.append(
            {
                "test": pile.id,
                "site": pile.id // 20,
                "pile_type": _PILE_TYPES[pile.type],
                "soil": {"SACL": "mixed"}.get(pile.predom_soil, pile.predom_soil.lower()),
                "length_m": pile.emb_length * FOOT_M,
                "diameter_mm": diameter * 1000,
                "stiffness_kn_mm": stiffness / 1000,
                "spt_n": pile.avg_cnval,
                "capacity_kn": compute_davisson_capacity(load, settlement, stiffness, diameter),
            }
        )
    table = pd.DataFrame(rows)
    return table[np.isfinite(table.capacity_kn)]


def load_fordy(path: Path) -> pd.DataFrame:
    """Return one row per shaking event in the FoRDy file at `path`, at prototype scale."""
    raw = pd.read_csv(path, na_values=[7777, 8888, 9999]).dropna(subset="A/A_ca")
    time_scale = raw["time_scale"]  # lengths at 1 g scale with its square; it is 1 for centrifuge tests
    return pd.DataFrame(
        {
            "event": raw["ID"],
            "structure": raw["Title"] + " " + raw["ID"].str.split("-").str[2],
            "contact_ratio": raw["A/A_ca"],
            "slenderness": raw["M/(VL)"],
            "rocking_coefficient": raw["C_r"],
            "a_max_g": raw["PGA_B"],
            "arias_m_s": raw["Ia_B"] / time_scale,
            "pgv_cm_s": raw["PGV_B"] / time_scale,
            "width_m": raw["L"] / time_scale**2,
            "peak_rotation_rad": raw["ipkRot"].abs().mask(raw["ID"] == _TOPPLED_EVENT_ID),
            "settlement_pct": raw["iresSet"],
        }
    )


# Loaders of tables that are bundled in their authors' format.
BUNDLED_LOADERS = {"fordy": load_fordy}
# For each downloaded table: its file name in data/sources.csv, and its loader.
DOWNLOAD_LOADERS: dict[str, tuple[str, Callable[[Path], pd.DataFrame]]] = {
    "hanna2007": ("hanna2007.csv", _load_hanna),
    "cetin2018": ("cetin2018.csv", _load_cetin),
    "kiefa1998": ("kiefa1998.csv", _load_kiefa),
    "mlgeo_load_tests": ("mlgeo_load_tests.pickle", _load_mlgeo),
}
