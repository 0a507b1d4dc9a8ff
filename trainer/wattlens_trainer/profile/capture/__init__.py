"""Captures the real inputs of one entry of a loop."""
