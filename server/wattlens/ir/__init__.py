"""Frozen types that the layers share: statements, expressions, types and symbolic sizes."""
