"""The process that holds R. It reads requests on standard input and answers on standard output.

A request is the name of a function in ``R/`` with its arguments. The first reply is unasked, and
says that R has started.
"""

import os
import pickle
import queue
import shutil
import struct
import sys
import threading
from pathlib import Path
from typing import Any, BinaryIO

from rpy2 import rinterface
from rpy2.rinterface_lib import callbacks, embedded, openrlib

from r_bridge.wire import Reply, Value

_NUMBERS: dict[str, tuple[Any, Any]] = {
    "logical": (rinterface.BoolSexpVector, "i"),
    "integer": (rinterface.IntSexpVector, "i"),
    "double": (rinterface.FloatSexpVector, "d"),
    "object": (rinterface.ByteSexpVector, "B"),
}


def to_r(value: Value) -> Any:
    """Return the four-part list that R's ``unpack`` reads."""
    if value.type in _NUMBERS:
        vector, code = _NUMBERS[value.type]
        data = vector.from_memoryview(memoryview(value.data).cast(code))
    elif value.type == "character":
        data = rinterface.StrSexpVector(value.data)
    else:
        data = rinterface.ListSexpVector([to_r(item) for item in value.data])
    return rinterface.ListSexpVector(
        [
            rinterface.StrSexpVector([value.type]),
            data,
            rinterface.StrSexpVector(list(value.attributes)),
            rinterface.ListSexpVector([to_r(item) for item in value.attributes.values()]),
        ]
    )


def from_r(packed: Any) -> Value:
    """Read the four-part list that R's ``pack`` makes."""
    (kind,), vector, names, attributes = packed
    data: Any
    if kind in _NUMBERS:
        # Not `vector.memoryview()`: in rpy2 3.5 each call drops a reference to None.
        size = len(vector) * struct.calcsize(_NUMBERS[kind][1])
        data = bytes(openrlib.ffi.buffer(vector._R_GET_PTR(vector.__sexp__._cdata), size))
    elif kind == "character":
        data = [text if isinstance(text, str) else None for text in vector]
    else:
        data = [from_r(item) for item in vector]
    return Value(kind, data, dict(zip(names, map(from_r, attributes), strict=True)))


def listen(pipe: BinaryIO, requests: queue.SimpleQueue[tuple[str, Value]], scratch: str) -> None:
    """Pass requests on. When Python closes the pipe or dies, end even if R is busy."""
    try:
        while True:
            requests.put(pickle.load(pipe))
    finally:
        shutil.rmtree(scratch, ignore_errors=True)
        os._exit(0)


def main() -> None:
    """Start R and serve requests."""
    pipe, replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)  # R's own reads and writes must miss the pipes.
    os.dup2(2, 1)
    embedded.set_initoptions(("R", "--no-echo", "--no-save", "--no-restore"))
    printed: list[str] = []
    messages: list[str] = []
    callbacks.consolewrite_print = callbacks.consolewrite_warnerror = sys.stderr.write
    callbacks.consoleread = lambda _: ""
    rinterface.initr(interactive=False)
    bridge = rinterface.baseenv["new.env"](parent=rinterface.baseenv)
    for source in sorted(Path(__file__).with_name("R").glob("*.R")):
        rinterface.baseenv["sys.source"](str(source), bridge)
    callbacks.consolewrite_print = printed.append
    callbacks.consolewrite_warnerror = messages.append

    requests: queue.SimpleQueue[tuple[str, Value]] = queue.SimpleQueue()
    scratch = rinterface.baseenv["tempdir"]()[0]
    threading.Thread(target=listen, args=(pipe, requests, scratch), daemon=True).start()
    reply = Reply(None, None, [], "", "")
    while True:
        pickle.dump(reply, replies)
        replies.flush()
        name, arguments = requests.get()
        packed, error, warnings = bridge["serve"](name, to_r(arguments))
        reply = Reply(
            from_r(packed),
            next(iter(error), None),
            list(warnings),
            "".join(printed),
            "".join(messages),
        )
        printed.clear()
        messages.clear()


if __name__ == "__main__":
    main()
