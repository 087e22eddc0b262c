"""The numbers that can be explained, with the figures that belong to each."""
