"""Neighbours, benchmarks, bias tests, alignment and plots of word vectors."""

import unlid.language.vectors.inspection.bias_view  # noqa: F401  (It registers the result's view.)
