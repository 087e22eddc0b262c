"""Listing the items of whatever holds a data set: files, a table, a list or a torch data set."""
