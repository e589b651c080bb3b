"""The one pipeline from a network and its data to requests, counts and predictions."""
