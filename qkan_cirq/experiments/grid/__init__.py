"""User-defined grids of training runs."""
