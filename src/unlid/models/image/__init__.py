"""Image classifiers: their preprocessing, their layers, and running them."""
