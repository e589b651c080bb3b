"""The report on an estimate."""
