"""Counts what loops do, by probes written into the preprocessed source."""
