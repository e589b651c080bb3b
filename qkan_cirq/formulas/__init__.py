"""A network as formulas, with optional named functions on its edges."""
