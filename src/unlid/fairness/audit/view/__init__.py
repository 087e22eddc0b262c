"""An audit as report blocks."""
