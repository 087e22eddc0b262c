"""Benchmarks against other packages. Run each with `python -m benchmarks.NAME --help`."""
