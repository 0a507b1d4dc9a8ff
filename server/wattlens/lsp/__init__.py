"""Findings to lenses, hints, hovers and diagnostics. No other package knows LSP."""
