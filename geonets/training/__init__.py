"""The LightningModule, its DataModule and callbacks, and the scikit-learn estimators over them."""
