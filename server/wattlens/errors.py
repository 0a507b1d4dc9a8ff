class InputError(ValueError):
    """A mistake in what the user gave. The message names the cause and is shown as it is."""
