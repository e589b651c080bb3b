"""Format-independent report documents, their renderers and their plots."""
