"""Page blocks, and their writers. Nothing here knows what a report is about."""
