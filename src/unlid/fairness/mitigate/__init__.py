"""`unlid mitigate`: trading accuracy for a smaller gap."""
