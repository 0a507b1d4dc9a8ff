"""Families of loop nests, one module for each field. A family is one algorithm with its usual variants."""
