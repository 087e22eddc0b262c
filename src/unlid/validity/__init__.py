"""Whether a figure can be trusted: confounders, baselines and drift."""
