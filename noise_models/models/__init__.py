"""Noise models, which insert channels into circuits."""
