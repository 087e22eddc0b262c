"""`unlid proxies`: which columns give a masked attribute away."""
