"""Questions to ask of word vectors, each with its result."""

import unlid.language.vectors.inspection.bias_view  # noqa: F401  (It registers the result's view.)
