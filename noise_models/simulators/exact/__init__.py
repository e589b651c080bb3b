"""The exact engine: lowering, gate fusion, table layout and one SIMD kernel."""
