"""Language models, behind one interface."""

import unlid.language.models.files  # It registers the loader behind `as_model`.
import unlid.language.models.scores_view  # noqa: F401  (It registers the result's view.)
