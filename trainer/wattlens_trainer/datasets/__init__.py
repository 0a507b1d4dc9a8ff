"""Sources of training rows."""
