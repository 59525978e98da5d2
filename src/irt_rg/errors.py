"""The errors that reach a user as a message, never as a traceback."""


class IrtRgError(Exception):
    """A failure whose message names the cause and the fix."""


class InputError(IrtRgError, ValueError):
    """A fault in a config, a flag or a data file."""


class RunError(IrtRgError, RuntimeError):
    """Good input that could not be run to its end: a dead worker, a full disk, a missing engine."""


class ConvergenceWarning(UserWarning):
    """A fit whose chains did not converge."""
