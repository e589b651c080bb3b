"""Removes terms, edges, nodes and features from a trained network."""
