"""`unlid.audit`. It stands above the subjects, since with a model it joins two of them."""
