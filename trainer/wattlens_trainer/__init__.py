"""Builds data sets and trains the models that wattlens ships."""
