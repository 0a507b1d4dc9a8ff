"""Which elements of each array the loops read and write, and the checks of their assumptions."""
