"""`unlid audit`: who is treated differently, and how surely."""

import unlid.fairness.audit.view.report  # noqa: F401  (It registers the result's view.)
