"""`unlid baselines`: whether an outcome is predictable at all."""
