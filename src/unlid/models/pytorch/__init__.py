"""Running and looking inside a torch module without changing it."""
