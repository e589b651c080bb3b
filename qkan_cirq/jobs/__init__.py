"""Export directories: circuits for other frameworks, and the counts that they return."""
