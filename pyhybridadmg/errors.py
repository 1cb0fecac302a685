"""The errors that the package raises on purpose."""


class Error(Exception):
    """The base of all our errors."""


class DataError(Error, ValueError):
    """The data cannot be read, or cannot support the method."""


class GraphError(Error, ValueError):
    """A graph is malformed, or is not of the kind that was asked for."""


class KnowledgeError(Error, ValueError):
    """Prior knowledge contradicts itself or does not match the data."""


class SettingError(Error, ValueError):
    """An argument is outside its range, or conflicts with another."""


class BackendError(Error, RuntimeError):
    """A backend is unavailable, or failed."""
