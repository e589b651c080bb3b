"""Converters from the formats of vendors and other libraries to a `Device`."""
