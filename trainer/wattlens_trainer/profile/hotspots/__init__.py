"""Finds where an ordinary build of the program spends its time, by loop and by library call."""
