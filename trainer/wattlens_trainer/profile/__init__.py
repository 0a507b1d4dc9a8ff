"""Builds and runs the user's program, to see where its time goes and what its loops do."""
