"""Metrics, cross-validation, comparison and attributions."""
