"""The neural estimators and their predictor."""
