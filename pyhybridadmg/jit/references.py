"""Named tuples that compiled functions pass by reference.

Numba passes each field of each array in a tuple as an argument of its own, which for a workspace
is over a hundred arguments a call. A kernel calls `share` once, and hands on a pointer instead.
"""

from typing import Any

from numba import types
from numba.core import cgutils
from numba.core.typing.templates import (
    AbstractTemplate,
    AttributeTemplate,
    infer_getattr,
    infer_global,
)
from numba.extending import lower_builtin, lower_getattr_generic, models, register_model

from pyhybridadmg.jit.decorators import track


@track
def share[T](fields: T) -> T:
    """Return a reference to a named tuple, valid until the calling function returns."""
    return fields


class Reference(types.Type):  # type: ignore[misc]
    """The compiled type of what `share` returns."""

    def __init__(self, target: Any) -> None:
        self.target = target
        super().__init__(f"ref {target.instance_class.__name__}")

    @property
    def key(self) -> Any:
        """What tells two such types apart."""
        return self.target


@register_model(Reference)
class _Model(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, kind: Reference) -> None:
        super().__init__(manager, kind, manager.lookup(kind.target).get_value_type().as_pointer())


@infer_global(share)
class _Sharing(AbstractTemplate):  # type: ignore[misc]
    def generic(self, arguments: Any, _: Any) -> Any:
        return Reference(*arguments)(*arguments)


@infer_getattr
class _Fields(AttributeTemplate):  # type: ignore[misc]
    key = Reference

    def generic_resolve(self, kind: Reference, name: str) -> Any:
        field = dict(zip(kind.target.fields, kind.target, strict=True)).get(name)
        return Reference(field) if isinstance(field, types.BaseNamedTuple) else field


@lower_builtin(share, types.BaseNamedTuple)  # type: ignore[untyped-decorator]
def _share(_context: Any, builder: Any, _: Any, arguments: Any) -> Any:
    return cgutils.alloca_once_value(builder, arguments[0])


@lower_getattr_generic(Reference)  # type: ignore[untyped-decorator]
def _field(context: Any, builder: Any, kind: Reference, pointer: Any, name: str) -> Any:
    position = kind.target.fields.index(name)
    address = cgutils.gep_inbounds(builder, pointer, 0, position)
    if isinstance(kind.target[position], types.BaseNamedTuple):
        return address
    value = builder.load(address)
    if context.enable_nrt:
        context.nrt.incref(builder, kind.target[position], value)
    return value
