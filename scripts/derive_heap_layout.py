#!/usr/bin/env python3
"""Prints the row of src/target/cpython/heap/layouts.inc for the CPython that runs this script.

Most numbers come from compiling against that interpreter's headers, as in derive_layout.py. The
structs of _asyncio are in no header, so their fields are found by looking into real objects.
"""
from __future__ import annotations

import asyncio
import contextvars
import ctypes
import dis
import textwrap
import types

from derive_layout import FRAME, FREE_THREADED, HEADERS, MINOR, at, evaluate, since

INTERPRETER = "PyInterpreterState"
GC = "struct _gc_runtime_state"
GIL = "struct _gil_runtime_state"

DECLARED = {
    "runtime_gil": at("_PyRuntimeState", {9: "ceval.gil", 12: ""}),
    "interpreter_gil": at(INTERPRETER, {12: "ceval.gil"}),
    "interpreter_modules": at(INTERPRETER, {9: "modules", 12: "imports.modules"}),
    "interpreter_gc": at(INTERPRETER, "gc"),
    "gil_holder": at(GIL, "last_holder"),
    "gil_locked": at(GIL, "locked"),
    "gil_bytes": f"sizeof({GIL})",
    "gc_generations": "" if FREE_THREADED else at(GC, "generations"),
    "gc_generation_bytes": "sizeof(struct gc_generation)",
    "gc_permanent": at(GC, "permanent_generation"),
    "gc_collecting": at(GC, "collecting"),
    "thread_bytes": "sizeof(PyThreadState)",
    "thread_native_id": at("PyThreadState", {11: "native_thread_id"}),
    "thread_context": at("PyThreadState", "context"),
    "thread_dict": at("PyThreadState", "dict"),
    "thread_loop": at("_PyThreadStateImpl", {13: "asyncio_running_loop"}),
    "object_bytes": "sizeof(PyObject)",
    "type_name": at("PyTypeObject", "tp_name"),
    "type_base": at("PyTypeObject", "tp_base"),
    "type_flags": at("PyTypeObject", "tp_flags"),
    "type_members": at("PyTypeObject", "tp_members"),
    "type_dict_offset": at("PyTypeObject", "tp_dictoffset"),
    "flag_managed_dict": since({11: "Py_TPFLAGS_MANAGED_DICT"}),
    "flag_inline_values": since({13: "Py_TPFLAGS_INLINE_VALUES"}),
    "keys_kind": at("PyDictKeysObject", {11: "dk_kind"}),
    "list_items": at("PyListObject", "ob_item"),
    "tuple_items": at("PyTupleObject", "ob_item"),
    "set_mask": at("PySetObject", "mask"),
    "set_table": at("PySetObject", "table"),
    "int_tag_bits": since({12: "_PyLong_NON_SIZE_BITS"}),
    "function_module": at("PyFunctionObject", "func_module"),
    "function_closure": at("PyFunctionObject", "func_closure"),
    "context_variables": at("PyContext", "ctx_vars"),
    "frame_object_frame": at("PyFrameObject", {11: "f_frame"}),
    "generator_frame_pointer": at("PyGenObject", {9: "gi_frame", 11: ""}),
    "generator_frame": at("PyGenObject", {11: "gi_iframe"}),
    "generator_state": at("PyGenObject", {9: "gi_running", 10: "", 11: "gi_frame_state"}),
    "frame_state": at(FRAME, {10: "f_state", 11: ""}),
    "state_running": since({9: "1", 10: "FRAME_EXECUTING"}),
    "delegating_states": since({13: "FRAME_EXECUTING - FRAME_SUSPENDED_YIELD_FROM"}),
    "delegating_opcode": str(dis.opmap.get("YIELD_FROM", "")),
    "frame_stack_pointer": at(FRAME, {9: "f_stacktop", 10: "f_valuestack", 11: "",
                                      14: "stackpointer"}),
    "frame_stack_depth": at(FRAME, {10: "f_stackdepth", 11: "stacktop", 14: ""}),
    "awaited_depth": since({9: "1", 15: "2"}),
    "exception_state_bytes": "sizeof(_PyErr_StackItem)",
    "lists_tasks": since({14: "1"}),
}

# The fields of DECLARED that _Py_DebugOffsets has. The row says where in that table each one is.
PUBLISHED = {
    "interpreter_gil": "interpreter_state.ceval_gil",
    "interpreter_modules": "interpreter_state.imports_modules",
    "interpreter_gc": "interpreter_state.gc",
    "gc_collecting": "gc.collecting",
    "thread_bytes": "thread_state.size",
    "thread_native_id": "thread_state.native_thread_id",
}


def words(thing: object) -> list[int]:
    return list((ctypes.c_uint64 * (type(thing).__basicsize__ // 8)).from_address(id(thing)))


def offset_of(value: object, within: object) -> int:
    return 8 * words(within).index(id(value))


def only_change(before: list[int], thing: object, to: int | None = None) -> int:
    """The offset of the one word after the header that has changed, and is now `to` if given."""
    [offset] = [8 * i for i, (old, new) in enumerate(zip(before, words(thing)))
                if 8 * i >= object.__basicsize__ and old != new and to in (None, new)]
    return offset


async def measure() -> dict[str, int]:
    loop, context, name = asyncio.get_running_loop(), contextvars.Context(), "a name"
    awaited, future = loop.create_future(), loop.create_future()

    async def wait() -> None:
        await awaited

    coroutine = wait()
    task = loop.create_task(coroutine, name=name)
    await asyncio.sleep(0)
    future.add_done_callback(id, context=context)
    found = {
        "generator_bytes": types.GeneratorType.__basicsize__,
        "coroutine_bytes": types.CoroutineType.__basicsize__,
        "async_generator_bytes": types.AsyncGeneratorType.__basicsize__,
        "future_bytes": asyncio.Future.__basicsize__,
        "task_bytes": asyncio.Task.__basicsize__,
        "future_loop": offset_of(loop, future),
        "future_callback": offset_of(id, future),
        "task_waiter": offset_of(awaited, task),
        "task_coroutine": offset_of(coroutine, task),
        "task_name": offset_of(name, task),
        # A task is woken in its own context.
        "task_context": offset_of(getattr(awaited, "_callbacks")[0][1], task),
    }
    before = words(future)
    future.add_done_callback(repr, context=context)
    found["future_callbacks"] = only_change(before, future)
    before = words(future)
    future.set_result(None)
    found["future_state"] = only_change(before, future, to=2)  # after pending and cancelled
    return found


def main() -> None:
    headers = f"{HEADERS} pycore_context " + since(
        {12: "pycore_long", 14: "pycore_long pycore_frame"})
    measured = [f".{name}={value}," for name, value in asyncio.run(measure()).items()]
    groups = {"offsets": evaluate(DECLARED, headers) + measured}
    if MINOR >= 13:
        groups["published"] = evaluate(
            {name: at("_Py_DebugOffsets", member) for name, member in PUBLISHED.items()})
    print(f"{{.minor = {MINOR}, .free_threaded = {int(FREE_THREADED)},")
    for group, fields in groups.items():
        print(f" .{group} = {{")
        for line in textwrap.wrap(" ".join(fields), 96):
            print(f"    {line}")
        print(" },")
    print("},")


if __name__ == "__main__":
    main()
