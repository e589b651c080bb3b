"""Readouts: the circuit that measures one overlap, and the estimator of that overlap."""
