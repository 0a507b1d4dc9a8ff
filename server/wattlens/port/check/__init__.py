"""Runs a port beside the original loop. This is the only part of `wattlens` that builds or runs the user's code."""
