"""What runs of the user's program have shown, kept in `.wattlens/`."""
