"""Tables as people save them, from files and frames, counted by DuckDB."""
