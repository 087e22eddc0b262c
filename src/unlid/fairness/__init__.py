"""Whom a model fails: audits of its decisions."""
