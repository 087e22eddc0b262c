"""The models that unlid fits to tables."""
