"""Explaining models of tables."""
