"""Encodings, which map node sums to overlaps of real unit vectors."""
