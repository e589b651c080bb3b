"""File input and output: tables, JSON files and atomic writes."""
