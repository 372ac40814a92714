"""The one exception that swaylens raises on purpose."""


class SwaylensError(ValueError):
    """An error that the user can correct. Its message is one line that names the cause."""
