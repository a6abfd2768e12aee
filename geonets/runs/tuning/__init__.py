"""Searching the settings of a model with Optuna."""
