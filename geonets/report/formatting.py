"""Display formatting of names and numbers. Written files keep the short names and full precision."""

import math

import pandas as pd

DISPLAY_NAMES = {
    "r2": "R²",
    "rmse": "RMSE",
    "mae": "MAE",
    "mape": "Mean relative error",
    "median_error": "Median relative error",
    "p95_error": "Relative error, 95th percentile",
    "rmse_ln": "RMSE of the logarithm",
    "scaled_mse": "MSE on 0 to 1",
    "scaled_rmse": "RMSE on 0 to 1",
    "scaled_mae": "MAE on 0 to 1",
    "vaf": "VAF (%)",
    "a20": "Fraction within ±20% (a20)",
    "ratio_mean": "Actual / predicted, mean",
    "ratio_cov": "Actual / predicted, COV",
    "risk": "Fraction misclassified",
    "auc": "AUC",
    "brier": "Brier score",
    "coverage": "Coverage at 90%",
    "width": "Width at 90%",
    "train": "training",
    "cross_validation": "cross-validation",
    "test_default": "test, untuned",
    "nested": "nested cross-validation",
    "p_value": "p",
    "std_error": "Standard error",
    "std": "Standard deviation",
    "fit_time_s": "Time (s)",
    "gap_low": "Gap, from",
    "gap_high": "Gap, to",
}


def format_name(name: str) -> str:
    """Return the display name of a score, a split or a generated column."""
    if name.startswith("coverage_"):
        return f"Coverage of {name.removeprefix('coverage_')}"
    text = DISPLAY_NAMES.get(name, name if " " in name else name.replace("_", " "))
    return text[:1].upper() + text[1:]


def format_headers(table: pd.DataFrame) -> pd.DataFrame:
    return table.rename(columns=format_name)


def _count_decimals(std: float) -> int:
    """Return the decimal position of the second significant digit of `std`; negative for tens and above."""
    return min(1 - math.floor(math.log10(std)), 12)


def _is_significant(std: float, value: float) -> bool:
    """Return whether `std` is finite and exceeds the round-off error of `value`."""
    return 1e-12 * abs(value) < std < math.inf


def format_rounded(value: float, std: float) -> str:
    """Format `value` to the second significant digit of `std`, or to three digits if `std` is NaN or negligible."""
    if not math.isfinite(value):
        return ""
    if not _is_significant(std, value):
        std = abs(value) / 10 or 1
    decimals = _count_decimals(std)
    return f"{round(value, decimals):z,.{max(decimals, 0)}f}"


def format_with_std(value: float, std: float) -> str:
    text = format_rounded(value, std)
    return f"{text} ± {format_rounded(std, std)}" if _is_significant(std, value) else text
