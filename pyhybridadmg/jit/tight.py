"""Decorators for the search's innermost code, whose loops are short and vectorised by hand.

They are `step` and `inline`, but LLVM neither unrolls nor vectorises the loops, and an index is
never negative. That makes the code both quicker to compile and quicker to run.
"""

from collections.abc import Callable
from typing import Any

from numba import types
from numba.core import cgutils, compiler, compiler_machinery, lowering, typed_passes

from pyhybridadmg.jit.decorators import inner, track
from pyhybridadmg.jit.references import Reference


@track
def tight[F: Callable[..., Any]](function: F) -> F:
    """Compile a `step` as it is written."""
    return inner(function, forceinline=False, pipeline_class=_Compiler)


def tight_inline[F: Callable[..., Any]](function: F) -> F:
    """Compile an `inline` as it is written."""
    return inner(function, forceinline=True, pipeline_class=_Compiler)


class _Lower(lowering.Lower):  # type: ignore[misc]
    def pre_lower(self) -> None:
        super().pre_lower()
        self.builder.function.attributes.add("optsize")
        # Nothing writes through a reference, so its fields can be read once, outside the loops.
        passed = self.call_conv.get_arguments(self.builder.function)
        kinds = self.context.get_arg_packer(self.fndesc.argtypes).argument_types
        shared = {
            self.context.get_value_type(k) for k in self.fndesc.argtypes if isinstance(k, Reference)
        }
        for argument, kind in zip(passed, kinds, strict=True):
            if kind in shared:
                argument.add_attribute("noalias")
                argument.attributes.dereferenceable = self.context.get_abi_sizeof(kind.pointee)

    def lower_getitem(self, kind: Any, expr: Any, array: Any, index: Any, signature: Any) -> Any:
        if (cell := self._cell(array, index)) is None:
            return super().lower_getitem(kind, expr, array, index, signature)
        dtype = self.typeof(array.name).dtype
        value = self.context.unpack_value(self.builder, dtype, cell)
        return self.context.cast(self.builder, value, dtype, kind)

    def lower_setitem(self, array: Any, index: Any, value: Any, signature: Any) -> Any:
        if (cell := self._cell(array, index)) is None:
            return super().lower_setitem(array, index, value, signature)
        dtype = self.typeof(array.name).dtype
        return self.context.pack_value(self.builder, dtype, self._cast_var(value, dtype), cell)

    def _cell(self, array: Any, index: Any) -> Any:
        """Return the address of one element, or None to leave the indexing to Numba."""
        kind, index_kind = self.typeof(array.name), self.typeof(index.name)
        many = isinstance(index_kind, types.BaseTuple)
        parts = [types.unliteral(part) for part in (index_kind if many else [index_kind])]
        if not isinstance(kind, types.Array) or parts != [types.intp] * kind.ndim:
            return None
        value = self.loadvar(index.name)
        indices = cgutils.unpack_tuple(self.builder, value) if many else [value]
        fields = self.context.make_array(kind)(self.context, self.builder, self.loadvar(array.name))
        checked = self.context.enable_boundscheck
        return cgutils.get_item_pointer(
            self.context, self.builder, kind, fields, indices, boundscheck=checked
        )


@compiler_machinery.register_pass(mutates_CFG=True, analysis_only=False)
class _Lowering(typed_passes.NativeLowering):  # type: ignore[misc]
    _name = "pyhybridadmg_lowering"
    lowering_class = _Lower


class _Compiler(compiler.CompilerBase):  # type: ignore[misc]
    def define_pipelines(self) -> list[Any]:
        manager = compiler.DefaultPassBuilder.define_nopython_pipeline(self.state)
        manager.passes = [
            (_Lowering if stage is typed_passes.NativeLowering else stage, name)
            for stage, name in manager.passes
        ]
        manager.finalize()
        return [manager]
