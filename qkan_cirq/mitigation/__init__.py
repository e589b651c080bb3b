"""Error mitigation, as a sequence of stages."""
