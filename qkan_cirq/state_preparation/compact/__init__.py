"""State preparation by fitting the angles of a fixed ansatz."""
