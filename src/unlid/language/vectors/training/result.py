"""Where `unlid.results` finds the record of a training."""

from unlid.language.vectors.record import VectorTraining

__all__ = ["VectorTraining"]
