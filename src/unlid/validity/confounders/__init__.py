"""`unlid confounders`: whether a gap survives holding other columns fixed."""

import unlid.validity.confounders.view  # noqa: F401  (It registers the result's view.)
