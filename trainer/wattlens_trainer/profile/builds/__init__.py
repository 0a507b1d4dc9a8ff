"""Builds the user's program in a scratch folder, with and without probes."""
