"""The experiments of the paper, and the comparison beyond it."""
