"""Resource counts, the cost model, and workload estimates."""
