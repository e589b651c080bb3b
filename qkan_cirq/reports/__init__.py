"""Reports of results, and their JSON schemas."""
