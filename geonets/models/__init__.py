"""Estimators, the model registry, tasks, intervals, the applicability domain and storage."""
