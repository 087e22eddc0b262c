"""Subgroups in which a model errs most, for audits and for studies of tables."""
