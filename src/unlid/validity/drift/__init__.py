"""`unlid drift`: how two tables differ."""
