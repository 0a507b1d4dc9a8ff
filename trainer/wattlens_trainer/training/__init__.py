"""Fits, scores and exports the models."""
