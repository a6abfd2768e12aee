"""Speed and accuracy benchmarks. Run `python -m benchmarks [NAME ...]` from the repository root."""
