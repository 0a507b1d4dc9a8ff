"""Rewrites loops, and all that they call, as one function of plain C that needs no header of the user's."""
