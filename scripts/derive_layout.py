#!/usr/bin/env python3
"""Prints the row of src/target/cpython/layouts.inc for the CPython that runs this script.

The numbers come from compiling against that interpreter's own headers; `cc` must be on PATH.
"""
from __future__ import annotations

import dis
import subprocess
import sys
import sysconfig
import tempfile
import textwrap

MINOR = sys.version_info[1]
FREE_THREADED = bool(sysconfig.get_config_var("Py_GIL_DISABLED"))
FRAME = "_PyInterpreterFrame" if MINOR >= 11 else "PyFrameObject"


def since(choices: dict[int, str]) -> str:
    """The choice of the latest minor version that is not after ours, or "" if there is none."""
    return choices.get(max((minor for minor in choices if minor <= MINOR), default=0), "")


def at(struct: str, member: str | dict[int, str]) -> str:
    name = member if isinstance(member, str) else since(member)
    return name and f"offsetof({struct}, {name})"


def bit(struct: str, word: str, member: str) -> str:
    """The mask of the lowest bit of a bit field."""
    return f"({{ static {struct} s; s.{word}.{member} = 1; *(unsigned *)&s.{word}; }})"


WALK = {
    "runtime_interpreters": at("_PyRuntimeState", "interpreters.head"),
    "interpreter_next": at("PyInterpreterState", "next"),
    "interpreter_threads": at("PyInterpreterState", {9: "tstate_head", 11: "threads.head"}),
    "thread_previous": at("PyThreadState", "prev"),
    "thread_next": at("PyThreadState", "next"),
    "thread_interpreter": at("PyThreadState", "interp"),
    "thread_id": at("PyThreadState", "thread_id"),
    "thread_status": at("PyThreadState", {12: "_status"}),
    "thread_bound_mask": since({12: bit("PyThreadState", "_status", "bound_gilstate")}),
    "thread_frame": at("PyThreadState", {9: "frame", 11: "cframe", 13: "current_frame"}),
    "thread_executor": at("PyThreadState", {14: "current_executor"}),
    "thread_has_cframe": since({11: "1", 13: ""}),
    "cframe_frame": at("_PyCFrame", {11: "current_frame", 13: ""}),
    "cframe_previous": at("_PyCFrame", {11: "previous", 13: ""}),
    "frame_previous": at(FRAME, {9: "f_back", 11: "previous"}),
    "frame_code": at(FRAME, {9: "f_code", 13: "f_executable"}),
    "frame_code_tags": since({14: "3"}),
    "frame_function": at(FRAME, {11: "f_func", 12: "f_funcobj"}),
    "frame_position": at(FRAME, {9: "f_lasti", 11: "prev_instr", 13: "instr_ptr"}),
    "position_scale": since({9: "1", 10: "sizeof(_Py_CODEUNIT)", 11: ""}),
    "frame_owner": at(FRAME, {11: "owner"}),
    "owner_generator": since({11: "FRAME_OWNED_BY_GENERATOR"}),
    "owner_entry": since({12: "FRAME_OWNED_BY_CSTACK", 14: "FRAME_OWNED_BY_INTERPRETER"}),
    "frame_is_entry": at(FRAME, {11: "is_entry", 12: ""}),
    "frame_copy_index": at(FRAME, {14: "tlbc_index"} if FREE_THREADED else {}),
    "object_type": at("PyObject", "ob_type"),
    "type_size": at("PyTypeObject", "tp_basicsize"),
    "code_type_size": at("PyCodeObject", {11: "co_code_adaptive"}) or "sizeof(PyCodeObject)",
    "code_name": at("PyCodeObject", {9: "co_name", 11: "co_qualname"}),
    "code_file": at("PyCodeObject", "co_filename"),
    "code_lines": at("PyCodeObject", {9: "co_lnotab", 10: "co_linetable"}),
    "code_first_line": at("PyCodeObject", "co_firstlineno"),
    "code_version": at("PyCodeObject", {12: "co_version"}),
    "code_first_traceable": at("PyCodeObject", {11: "_co_firsttraceable"}),
    "code_bytecode": at("PyCodeObject", {9: "co_code", 11: "co_code_adaptive"}),
    "code_copies": at("PyCodeObject", {14: "co_tlbc"} if FREE_THREADED else {}),
    "code_executors": at("PyCodeObject", {13: "co_executors", 14: ""}),
    "line_format": since({9: "0", 10: "1", 11: "2"}),
    "function_name": at("PyFunctionObject", {11: "func_qualname"}),
    "function_module": at("PyFunctionObject", {11: "func_module"}),
    "bytes_size": at("PyVarObject", "ob_size"),
    "bytes_data": at("PyBytesObject", "ob_sval"),
    "text_length": at("PyASCIIObject", "length"),
    "text_hash": at("PyASCIIObject", "hash"),
    "text_state": at("PyASCIIObject", "state"),
    "text_kind_shift": f"__builtin_ctz({bit('PyASCIIObject', 'state', 'kind')})",
    "text_ascii_data": "sizeof(PyASCIIObject)",
    "text_compact_data": "sizeof(PyCompactUnicodeObject)",
}

# Before 3.11 the keys of a dict are in no installed header; they are five words and the indices.
OBJECTS = {
    "frame_locals": at(FRAME, {9: "f_localsplus", 11: "localsplus"}),
    "int_digits": at("PyLongObject", {9: "ob_digit", 12: "long_value.ob_digit"}),
    "type_dict_offset": at("PyTypeObject", {9: "tp_dictoffset", 11: ""}),
    "type_shared_keys": at("PyHeapTypeObject", "ht_cached_keys"),
    "dict_before": since({11: "3 * 8", 13: "-MANAGED_DICT_OFFSET"}),
    "values_before": since({11: "4 * 8", 12: ""}),
    "values_inline": since({13: "sizeof(PyObject)"}),
    "values_items": at("PyDictValues", {13: "values"}),
    "dict_keys": at("PyDictObject", "ma_keys"),
    "dict_values": at("PyDictObject", "ma_values"),
    "keys_slots": since({9: "8", 11: ""}),
    "keys_log2_index_bytes": at("PyDictKeysObject", {11: "dk_log2_index_bytes"}),
    "keys_count": since({9: "4 * 8", 11: at("PyDictKeysObject", "dk_nentries")}),
    "keys_indices": since({9: "5 * 8", 11: at("PyDictKeysObject", "dk_indices")}),
    "entry_bytes": since({9: "3 * 8", 11: "sizeof(PyDictUnicodeEntry)"}),
}


def pending(member: str | dict[int, str]) -> str:
    name = member if isinstance(member, str) else since(member)
    return name and at("PyInterpreterState", f"ceval.pending.{name}")


CALLS = "((PyInterpreterState *)0)->ceval.pending.calls"

PENDING = {
    "runtime_initialized": at("_PyRuntimeState", "initialized"),
    "runtime_finalizing": at("_PyRuntimeState", "_finalizing"),
    "runtime_main": at("_PyRuntimeState", "interpreters.main"),
    "lock_pointer": pending({9: "lock", 13: ""}),
    "mutex": pending({13: "mutex"}),
    "calls": pending("calls"),
    "call_bytes": f"sizeof({CALLS}[0])",
    "capacity": f"sizeof({CALLS}) / sizeof({CALLS}[0])",
    "first": pending("first"),
    "next": pending({9: "last", 13: "next"}),
    "count": pending({13: "npending"}),
    "limit": pending({13: "max"}),
    "calls_to_do": pending({9: "calls_to_do", 13: ""}),
    "breaker": at("PyInterpreterState", {9: "ceval.eval_breaker", 13: ""}),
    "thread_breaker": at("PyThreadState", {13: "eval_breaker"}),
    "thread_breaker_bit": since({13: "_PY_CALLS_TO_DO_BIT"}),
}

GIL_STRUCT = "struct _gil_runtime_state"

GIL = {
    "runtime_initialized": at("_PyRuntimeState", "initialized"),
    "runtime_gil": at("_PyRuntimeState", {9: "ceval.gil", 12: ""}),
    "interpreter_gil": at("PyInterpreterState", {12: "ceval.gil"}),
    "is_optional": f"{at(GIL_STRUCT, 'enabled')} == 0" if FREE_THREADED else "",
    "holder": at(GIL_STRUCT, "last_holder"),
    "locked": at(GIL_STRUCT, "locked"),
    "switches": at(GIL_STRUCT, "switch_number"),
    "cond": at(GIL_STRUCT, "cond"),
    "mutex": at(GIL_STRUCT, "mutex"),
    "bytes": f"sizeof({GIL_STRUCT})",
}

PUBLISHED_GIL = {"interpreter_gil": at("_Py_DebugOffsets", "interpreter_state.ceval_gil")}

# The fields of WALK that _Py_DebugOffsets has. The row says where in that table each one is.
PUBLISHED = {
    "runtime_interpreters": "runtime_state.interpreters_head",
    "interpreter_next": "interpreter_state.next",
    "interpreter_threads": "interpreter_state.threads_head",
    "thread_previous": "thread_state.prev",
    "thread_next": "thread_state.next",
    "thread_interpreter": "thread_state.interp",
    "thread_id": "thread_state.thread_id",
    "thread_status": "thread_state.status",
    "thread_frame": "thread_state.current_frame",
    "frame_previous": "interpreter_frame.previous",
    "frame_code": "interpreter_frame.executable",
    "frame_position": "interpreter_frame.instr_ptr",
    "frame_owner": "interpreter_frame.owner",
    "frame_copy_index": since({14: "interpreter_frame.tlbc_index"}),
    "object_type": "pyobject.ob_type",
    "code_type_size": "code_object.co_code_adaptive",
    "code_name": "code_object.qualname",
    "code_file": "code_object.filename",
    "code_lines": "code_object.linetable",
    "code_first_line": "code_object.firstlineno",
    "code_bytecode": "code_object.co_code_adaptive",
    "code_copies": since({14: "code_object.co_tlbc"}),
    "bytes_size": "bytes_object.ob_size",
    "bytes_data": "bytes_object.ob_sval",
    "text_length": "unicode_object.length",
    "text_state": "unicode_object.state",
    "text_ascii_data": "unicode_object.asciiobject_size",
}

HEADERS = since({
    9: "frameobject pycore_runtime pycore_interp",
    11: "pycore_runtime pycore_interp pycore_frame pycore_dict pycore_object",
    13: "pycore_runtime pycore_interp pycore_frame pycore_dict pycore_object pycore_ceval",
    14: "pycore_runtime pycore_interp pycore_interpframe pycore_dict pycore_object pycore_ceval",
})


def evaluate(expressions: dict[str, str], headers: str = HEADERS) -> list[str]:
    """Initialisers for the fields whose C expressions are not 0."""
    wanted = {name: text for name, text in expressions.items() if text}
    source = ["#define Py_BUILD_CORE", "#include <Python.h>", "#include <stddef.h>"]
    source += [f"#include <{header}.h>" for header in headers.split()]
    source += ["int main(void) {"]
    source += [f'printf("%ld\\n", (long)({text}));' for text in wanted.values()]
    source += ["}"]
    include = sysconfig.get_path("include")
    with tempfile.TemporaryDirectory() as folder:
        command = ["cc", "-O1", "-w", f"-I{include}", f"-I{include}/internal", "-xc", "-"]
        command += [f"-I{include}/internal/mimalloc", "-o", f"{folder}/layout"]
        subprocess.run(command, input="\n".join(source).encode(), check=True)
        values = subprocess.check_output([f"{folder}/layout"]).split()
    return [f".{name}={int(value)}," for name, value in zip(wanted, values) if int(value)]


def opcode_names() -> list[str]:
    """In rising order. A number is given only after a gap."""
    words, expected = [], 0
    for number, name in enumerate(getattr(dis, "_all_opname", dis.opname)[:256]):
        if not name.startswith("<"):
            words += [name] if number == expected else [str(number), name]
            expected = number + 1
    return words


def main() -> None:
    groups = {"walk": WALK, "objects": OBJECTS, "pending": PENDING}
    if MINOR >= 13:
        groups["published"] = {
            name: at("_Py_DebugOffsets", member) for name, member in PUBLISHED.items()
        }
        groups["published_gil"] = PUBLISHED_GIL
    groups["gil"] = GIL
    print(f"{{.minor = {MINOR}, .free_threaded = {int(FREE_THREADED)},")
    for group, expressions in groups.items():
        print(f" .{group} = {{")
        for line in textwrap.wrap(" ".join(evaluate(expressions)), 96):
            print(f"    {line}")
        print(" },")
    print(" .opcodes =")
    for line in textwrap.wrap(" ".join(opcode_names()), 92):
        print(f'    "{line} "')
    print("},")


if __name__ == "__main__":
    main()
