"""`unlid triage`: score, threshold, and human review."""
