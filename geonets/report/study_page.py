"""A study's history, the importance of its parameters, and slices through them."""

import warnings

import optuna
import pandas as pd
from matplotlib.figure import Figure

from geonets.report.canvas import create_limited_panels, create_panels, set_log_scale
from geonets.report.figures import plot_bars
from geonets.report.formatting import format_name
from geonets.report.page import Page

_MIN_LOG_RATIO = 5  # of maximum to minimum score, above which the axis is logarithmic


def _plot_history(trials: pd.DataFrame, metric: str, minimize: bool) -> Figure:
    figure, (axes,) = create_panels(size=(6, 3.2))
    axes.plot(trials.number, trials.value, "o", ms=3, alpha=0.6, label="completed trial")
    running_best = trials.value.cummin() if minimize else trials.value.cummax()
    axes.step(trials.number, running_best, where="post", label="best so far")
    axes.plot(trials.number[trials.default], trials.value[trials.default], "k*", ms=10, label="default")
    axes.locator_params("x", integer=True)
    axes.set(xlabel="Trial", ylabel=f"Cross-validated {metric}")
    if 0 < _MIN_LOG_RATIO * trials.value.min() < trials.value.max():
        set_log_scale(axes, "y")
    axes.legend()
    return figure


def _plot_slices(
    trials: pd.DataFrame, distributions: dict[str, optuna.distributions.BaseDistribution], metric: str
) -> Figure:
    figure, all_axes = create_limited_panels(len(distributions), "settings", size=(3.5, 2.7))
    for axes, (name, distribution) in zip(all_axes, distributions.items(), strict=False):
        sampled = trials.dropna(subset=name)
        values = sampled[name].astype(str) if sampled[name].dtype.kind not in "fi" else sampled[name]
        axes.scatter(values.to_numpy(), sampled.value, c=sampled.number, cmap="viridis_r", s=12)
        axes.set(xlabel=name, ylabel=metric)
        if len(sampled):
            if getattr(distribution, "log", False):
                set_log_scale(axes, "x")
            if 0 < _MIN_LOG_RATIO * trials.value.min() < trials.value.max():
                set_log_scale(axes, "y")
    return figure


def add_study(page: Page, study: optuna.Study, trials: pd.DataFrame, distributions: dict, metric: str) -> None:
    minimize = study.direction == optuna.study.StudyDirection.MINIMIZE
    complete = trials[trials.state == "COMPLETE"]
    page.add_heading("Search")
    states = ", ".join(f"{count} {state.lower()}" for state, count in trials.state.value_counts().items())
    page.add_text(
        f"Trials: {states}. Each is scored by cross-validation inside the training rows. The best value is optimistic, "
        "since it was selected on those folds; the test rows above were scored once, for it and for the default."
    )
    best = complete.sort_values("value", ascending=minimize).head(5).drop(columns=["state", "failure"])
    metric = format_name(metric)
    page.add_table(best.rename(columns={"number": "Trial", "value": metric}))
    page.add_figure("history", _plot_history(complete, metric, minimize), "The search's history.")
    if complete.value.nunique() > 3:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # its advice on small studies is for people calling Optuna
            importances = optuna.importance.get_param_importances(study, params=list(distributions))
        figure = plot_bars(pd.Series(importances).to_frame(), f"Importance for {metric}")
        page.add_figure("importance", figure, "Optuna's estimate of how much each parameter matters.")
    caption = "Each parameter against the score. Later trials are darker."
    page.add_figure("slices", _plot_slices(complete, distributions, metric), caption)
