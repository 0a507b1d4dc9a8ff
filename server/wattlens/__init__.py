"""wattlens."""
