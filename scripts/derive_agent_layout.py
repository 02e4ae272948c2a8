#!/usr/bin/env python3
"""Prints the row of probes/agent/layouts.inc for the CPython that runs this script."""
from __future__ import annotations

import dis
import opcode
import textwrap

import derive_layout
from derive_layout import FRAME, MINOR, WALK, at, bit, evaluate, since

GIL = "struct _gil_runtime_state"
SHARED_WITH_THE_SAMPLER = """
    thread_interpreter thread_frame thread_has_cframe cframe_frame frame_previous frame_code
    frame_function frame_position frame_owner owner_generator owner_entry code_name code_file
    code_first_line code_first_traceable code_bytecode function_name function_module text_state
    text_kind_shift text_ascii_data text_compact_data
"""

FIELDS = {
    **{name: WALK[name] for name in SHARED_WITH_THE_SAMPLER.split()},
    "interpreter_gil": at("PyInterpreterState", {12: "ceval.gil"}),
    "interpreter_evaluator": at("PyInterpreterState", {9: "eval_frame", 11: ""}),
    "gil_holder": at(GIL, "last_holder"),
    "gil_dropped": at(GIL, "cond"),
    "gil_taken": at(GIL, "switch_cond"),
    "thread_switches": at("PyThreadState", "context_ver"),
    "thread_instrumentation": at("PyThreadState", {13: "eval_breaker"}),
    "thread_chunk": at("PyThreadState", {11: "datastack_chunk"}),
    "frame_state": at(FRAME, {9: "f_stacktop", 10: "f_state", 11: ""}),
    "code_short_name": at("PyCodeObject", "co_name"),
    "code_flags": at("PyCodeObject", "co_flags"),
    "code_instrumentation": at("PyCodeObject", {13: "_co_instrumentation_version"}),
    "function_short_name": at("PyFunctionObject", "func_name"),
    "generator_frame": at("PyGenObject", {9: "gi_frame", 11: "gi_iframe"}),
    "generator_state": at("PyGenObject", {11: "gi_frame_state"}),
    "generator_finished": since({11: "FRAME_COMPLETED", 15: "FRAME_CLEARED"}),
    "text_compact_mask": bit("PyASCIIObject", "state", "compact"),
    "text_ascii_mask": bit("PyASCIIObject", "state", "ascii"),
    "type_qualname": at("PyHeapTypeObject", "ht_qualname"),
}


def opcode_words() -> list[str]:
    """NUMBER:NAME for each opcode, with :FAMILY after it if that is another opcode's number."""
    names = list(getattr(dis, "_all_opname", dis.opname)[:256])
    if MINOR == 11:
        names[255] = "DO_TRACING"
    specialisations: dict[str, list[str]] = getattr(opcode, "_specializations", {})
    family_of = {name: family for family, members in specialisations.items() for name in members}
    words = []
    for number, name in enumerate(names):
        family = family_of.get(name, name.removeprefix("INSTRUMENTED_"))
        suffix = f":{names.index(family)}" if family != name and family in names else ""
        if not name.startswith("<"):
            words.append(f"{number}:{name}{suffix}")
    return words


def main() -> None:
    derive_layout.HEADERS += since({14: " pycore_genobject pycore_frame"})
    print(f"{{.minor = {MINOR},")
    for line in textwrap.wrap(" ".join(evaluate(FIELDS)), 96):
        print(f" {line}")
    print(" .opcodes =")
    for line in textwrap.wrap(" ".join(opcode_words()), 92):
        print(f'    "{line} "')
    print("},")


if __name__ == "__main__":
    main()
