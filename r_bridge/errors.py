"""R's errors and warnings, as Python's."""

from pyhybridadmg.errors import BackendError


class RError(BackendError):
    """R stopped with an error."""


class RWarning(UserWarning):
    """R gave a warning."""


class StartError(BackendError):
    """R could not be started."""


class Stopped(BackendError):
    """The job's time ran out, or it was interrupted, while R was at work."""
