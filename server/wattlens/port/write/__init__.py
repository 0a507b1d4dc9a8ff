"""Prints the extracted C as kernels and a host function, with one printer for each back end."""
