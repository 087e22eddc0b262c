"""`unlid audit`: who is treated differently, and how surely."""
