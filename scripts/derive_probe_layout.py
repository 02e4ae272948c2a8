#!/usr/bin/env python3
"""Prints the row of probes/cpython/common/layouts.inc for the CPython that runs this script."""
from __future__ import annotations

import asyncio
import dis
import opcode
import textwrap

import derive_heap_layout
from derive_layout import (FRAME, FREE_THREADED, HEADERS, MINOR, OBJECTS, WALK, at, bit, evaluate,
                           since)

GIL = "struct _gil_runtime_state"
SHARED_WITH_THE_SAMPLER = """
    thread_interpreter thread_frame thread_has_cframe cframe_frame frame_previous frame_code
    frame_function frame_position frame_owner owner_generator owner_entry code_name code_file
    code_first_line code_first_traceable code_bytecode function_name function_module text_state
    text_kind_shift text_ascii_data text_compact_data object_type position_scale code_lines
    code_copies frame_copy_index bytes_data frame_locals type_dict_offset type_shared_keys
    dict_before values_before values_inline values_items keys_log2_index_bytes keys_count
    keys_indices
"""
INTERPRETER = "PyInterpreterState"
RAISE = "PY_MONITORING_EVENT_RAISE"

FIELDS = {
    **{name: {**WALK, **OBJECTS}[name] for name in SHARED_WITH_THE_SAMPLER.split()},
    "interpreter_gil": at(INTERPRETER, {12: "ceval.gil"}),
    "interpreter_evaluator": at(INTERPRETER, {9: "eval_frame", 11: ""}),
    "interpreter_tracing": at(INTERPRETER, {9: "ceval.tracing_possible", 10: ""}),
    "interpreter_callbacks": at(INTERPRETER, "gc.callbacks"),
    "interpreter_collecting": at(INTERPRETER, "gc.collecting"),
    "interpreter_raise_tools": at(INTERPRETER, {12: f"monitors.tools[{RAISE}]"}),
    "interpreter_raise_callable": at(
        INTERPRETER, {12: f"monitoring_callables[PY_MONITORING_SYS_PROFILE_ID][{RAISE}]"}),
    "interpreter_tool_names": at(INTERPRETER, {12: "monitoring_tool_names"}),
    "code_monitors": at("PyCodeObject", {15: "_co_monitoring"}),
    "monitors_bytes": since({15: "sizeof(_PyCoMonitoringData)"}),
    "monitors_active": at("_PyCoMonitoringData", {15: f"active_monitors.tools[{RAISE}]"}),
    "monitors_own": at("_PyCoMonitoringData", {15: f"local_monitors.tools[{RAISE}]"}),
    "runtime_thread": at("_PyRuntimeState", {9: "gilstate.tstate_current", 12: ""}),
    "runtime_finalizing": at("_PyRuntimeState", {9: "_finalizing", 13: ""}),
    "runtime_finalizing_offset": at(
        "_PyRuntimeState", {13: "debug_offsets.runtime_state.finalizing"}),
    "gil_holder": at(GIL, "last_holder"),
    "gil_dropped": at(GIL, "cond"),
    "gil_taken": at(GIL, "switch_cond"),
    "thread_switches": at("PyThreadState", "context_ver"),
    "thread_instrumentation": at("PyThreadState", {13: "eval_breaker"}),
    "thread_chunk": at("PyThreadState", {11: "datastack_chunk"}),
    "thread_trace_function": at("PyThreadState", {9: "c_tracefunc", 12: ""}),
    "thread_copy_index": at("_PyThreadStateImpl", {14: "tlbc_index"} if FREE_THREADED else {}),
    "thread_section": at("PyThreadState", {14: "critical_section"} if FREE_THREADED else {}),
    "thread_own_pointer": at("_PyThreadStateImpl", {14: "brc.tid"} if FREE_THREADED else {}),
    "frame_globals": at(FRAME, "f_globals"),
    "frame_stack": at(FRAME, {9: "f_valuestack", 11: ""}),
    "frame_padding": since({9: f"{at(FRAME, 'f_trace_opcodes')} + 1", 11: ""}),
    "frame_block_count": at(FRAME, {9: "f_iblock", 11: ""}),
    "frame_blocks": at(FRAME, {9: "f_blockstack", 11: ""}),
    "frame_state": at(FRAME, {9: "f_stacktop", 10: "f_state", 11: ""}),
    "code_short_name": at("PyCodeObject", "co_name"),
    "code_flags": at("PyCodeObject", "co_flags"),
    "code_instrumentation": at("PyCodeObject", {13: "_co_instrumentation_version"}),
    "code_handlers": at("PyCodeObject", {11: "co_exceptiontable"}),
    "code_constants": at("PyCodeObject", "co_consts"),
    "code_argument_count": at("PyCodeObject", "co_argcount"),
    "code_local_count": at("PyCodeObject", {11: "co_nlocalsplus"}),
    "code_stack_size": at("PyCodeObject", "co_stacksize"),
    "function_code": at("PyFunctionObject", "func_code"),
    "function_globals": at("PyFunctionObject", "func_globals"),
    "function_closure": at("PyFunctionObject", "func_closure"),
    "builtin_method": at("PyCFunctionObject", "m_ml"),
    "builtin_self": at("PyCFunctionObject", "m_self"),
    "builtin_module": at("PyCFunctionObject", "m_module"),
    "descriptor_method": at("PyMethodDescrObject", "d_method"),
    "descriptor_owner": at("PyDescrObject", "d_type"),
    "tuple_items": at("PyTupleObject", "ob_item"),
    "function_short_name": at("PyFunctionObject", "func_name"),
    "generator_frame": at("PyGenObject", {9: "gi_frame", 11: "gi_iframe"}),
    "generator_state": at("PyGenObject", {11: "gi_frame_state"}),
    "generator_finished": since({11: "FRAME_COMPLETED", 15: "FRAME_CLEARED"}),
    "text_compact_mask": bit("PyASCIIObject", "state", "compact"),
    "text_ascii_mask": bit("PyASCIIObject", "state", "ascii"),
    "type_qualname": at("PyHeapTypeObject", "ht_qualname"),
    "thread_context": at("PyThreadState", "context"),
    "thread_task": at("_PyThreadStateImpl", {14: "asyncio_running_task"}),
    "context_previous": at("PyContext", "ctx_prev"),
    "context_variables": at("PyContext", "ctx_vars"),
    "context_entered": at("PyContext", "ctx_entered"),
    "variable_name": at("PyContextVar", "var_name"),
    "int_tag_bits": since({12: "_PyLong_NON_SIZE_BITS"}),
}


def cache_units(number: int, name: str) -> int:
    """CPython lists them by number before 3.13, and by name since."""
    units = getattr(opcode, "_inline_cache_entries", {})
    return int(units[number] if isinstance(units, list) else units.get(name, 0))


def opcode_words() -> list[str]:
    """NUMBER:NAME for each opcode; then :FAMILY if that is another's number, or else +CACHE."""
    names = list(getattr(dis, "_all_opname", dis.opname)[:256])
    if MINOR == 11:
        names[255] = "DO_TRACING"
    specialisations: dict[str, list[str]] = getattr(opcode, "_specializations", {})
    family_of = {name: family for family, members in specialisations.items() for name in members}
    words = []
    for number, name in enumerate(names):
        family = family_of.get(name, name.removeprefix("INSTRUMENTED_"))
        suffix = f":{names.index(family)}" if family != name and family in names else ""
        if not suffix and cache_units(number, name):
            suffix = f"+{cache_units(number, name)}"
        if not name.startswith("<"):
            words.append(f"{number}:{name}{suffix}")
    return words


def main() -> None:
    headers = f"{HEADERS} pycore_context " + since(
        {12: "pycore_long", 14: "pycore_long pycore_genobject pycore_frame"})
    measured = asyncio.run(derive_heap_layout.measure())
    of_tasks = [f".task_{name}={measured[f'task_{name}']},"
                for name in ("bytes", "name", "context")]
    print(f"{{.minor = {MINOR}, .is_free_threaded = {int(FREE_THREADED)},")
    for line in textwrap.wrap(" ".join(evaluate(FIELDS, headers) + of_tasks), 96):
        print(f" {line}")
    print(" .opcodes =")
    for line in textwrap.wrap(" ".join(opcode_words()), 92):
        print(f'    "{line} "')
    print("},")


if __name__ == "__main__":
    main()
