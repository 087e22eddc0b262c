"""`unlid confounders`: whether a gap survives holding other columns fixed."""
