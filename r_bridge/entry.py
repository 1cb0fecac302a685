"""Where the library's lookup of ``backend="r"`` arrives."""

from r_bridge.ggm import Ggm
from r_bridge.pcalg import Pcalg


def backend(half: str) -> Pcalg | Ggm:
    """Return the ``"fci"`` or the ``"ricf"`` half, or raise `BackendError` with the diagnosis."""
    return Pcalg() if half == "fci" else Ggm()
