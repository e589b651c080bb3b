"""The network: its weights, preprocessing, forward pass and file format."""
