"""The version. It stands apart so that modules can import it without the public names."""

__version__ = "0.1.0"
