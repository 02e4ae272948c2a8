#!/usr/bin/env python3
"""Prints the row of src/target/cpython/call_layouts.inc for the CPython that runs this script.

bpf/builtins.h says what the numbers mean. Those of opcodes come from the `dis` module.
"""
from __future__ import annotations

import dis
import opcode
import re
import textwrap
from typing import Callable

from derive_layout import FRAME, FREE_THREADED, MINOR, at, evaluate, since

OFFSETS = {
    "frame_locals": at(FRAME, {9: "f_localsplus", 11: "localsplus"}),
    "frame_values": at(FRAME, {9: "f_valuestack", 11: ""}),
    "code_local_count": at("PyCodeObject", {11: "co_nlocalsplus"}),
    "code_names": at("PyCodeObject", "co_names"),
    "code_handlers": at("PyCodeObject", {11: "co_exceptiontable"}),
    "jump_bytes": since({9: "1", 10: "2"}),
    # Before 3.11 every frame is called from C, so it would cost too much to search them all.
    "most_callers": since({9: "1", 11: "1024"}),
    "tuple_items": at("PyTupleObject", "ob_item"),
    "type_name": at("PyTypeObject", "tp_name"),
    "type_flags": at("PyTypeObject", "tp_flags"),
    "type_vectorcall": at("PyTypeObject", "tp_vectorcall_offset"),
    "type_weak_list": at("PyTypeObject", "tp_weaklistoffset"),
    "function_bytes": "sizeof(PyFunctionObject)",
    "builtin_method": at("PyCFunctionObject", "m_ml"),
    "builtin_self": at("PyCFunctionObject", "m_self"),
    "builtin_module": at("PyCFunctionObject", "m_module"),
    "builtin_weak_list": at("PyCFunctionObject", "m_weakreflist"),
    "builtin_vectorcall": at("PyCFunctionObject", "vectorcall"),
    "descriptor_owner": at("PyDescrObject", "d_type"),
    "descriptor_method": at("PyMethodDescrObject", "d_method"),
    "descriptor_vectorcall": at("PyMethodDescrObject", "vectorcall"),
}

CALLS = "PRECALL|CALL(_KW|_METHOD|_FUNCTION(_KW|_EX)?)?"
ENDS = ("RETURN_(VALUE|CONST)|RAISE_VARARGS|RERAISE|INTERPRETER_EXIT|"
        "JUMP_(FORWARD|ABSOLUTE|BACKWARD.*)")

# The names that have each trait, in the order of enum es_opcode_trait.
TRAITS = [
    ".*",
    "EXTENDED_ARG",
    CALLS,
    "PRECALL",
    since({9: "CALL_METHOD", 11: CALLS, 13: ""}),
    "|".join(name for name in map(dis.opname.__getitem__, dis.hasjrel)
             if not re.search("BACKWARD|END_ASYNC_FOR", name)),
    "|".join(dis.opname[number] for number in dis.hasjabs),
    ENDS,
    f"{ENDS}|POP_.*|JUMP.*|STORE_(?!FAST_LOAD).*|DELETE_.*|EXTENDED_ARG|NOP|NOT_TAKEN|RESUME|"
    "KW_NAMES|PRECALL|END_FOR|GEN_START",
    "LOAD_(GLOBAL|NAME|ATTR|METHOD|SUPER_ATTR)",
    "(STORE_FAST_)?LOAD_FAST(?!_AND_CLEAR).*",
    ".*_LOAD_FAST.*",
]

# In the order of enum es_argument_use.
USES: list[Callable[[int], int]] = [
    lambda argument: argument,
    lambda argument: argument & 1,
    lambda argument: argument >> 2 & 1,
    lambda argument: bin(argument & 15).count("1"),
    lambda argument: (argument & 255) + (argument >> 8),
]

NAME_SHIFTS = {"LOAD_GLOBAL": int(MINOR >= 11), "LOAD_ATTR": int(MINOR >= 12), "LOAD_SUPER_ATTR": 2}
TAKES = {"LOAD_ATTR": 1, "LOAD_METHOD": 1, "LOAD_SUPER_ATTR": 3}
VALID_ARGUMENTS = {"BUILD_SLICE": [2, 3], "CALL_FUNCTION_EX": [0, 1], "COPY": [1, 2]}


def effect_of(name: str, argument: int, jump: bool = False) -> int:
    """As the interpreter has it, which in a few cases is not as the compiler counts."""
    if name in ("PRECALL", "CALL"):
        return -argument - 1
    if name in ("RETURN_GENERATOR", "GEN_START"):  # a generator starts with a value sent to it
        return int(name == "RETURN_GENERATOR")
    number = dis.opmap[name]
    has_argument = number in dis.hasarg if hasattr(dis, "hasarg") else number >= dis.HAVE_ARGUMENT
    return dis.stack_effect(number, argument if has_argument else None, jump=jump)


def fit(name: str) -> tuple[int, int, int]:
    """The effect, what each use adds to it, and the kind of use."""
    arguments = VALID_ARGUMENTS.get(name, [*range(16), 258])
    for per_use in 0, -1, 1, -2:
        for kind, uses in enumerate(USES):
            rests = {effect_of(name, each) - per_use * uses(each) for each in arguments}
            if len(rests) == 1:
                return rests.pop(), per_use, kind
    raise SystemExit(f"no rule gives the effect of {name} on the stack")


def family_of(name: str) -> str | None:
    """The opcode that this one does the work of, or None if that cannot be told."""
    name = re.sub("^INSTRUMENTED_", "", name)
    families = getattr(opcode, "_specializations", {})
    name = next((family for family, members in families.items() if name in members), name)
    is_known = name in dis.opmap and name not in ("CACHE", "ENTER_EXECUTOR", "RESERVED")
    return name if is_known else None


def describe(name: str) -> list[int]:
    """The members of a struct es_opcode, less the zeros at the end."""
    caches = getattr(opcode, "_inline_cache_entries", {})
    effect, per_use, use = fit(name)
    members = [
        sum(1 << bit for bit, names in enumerate(TRAITS) if re.fullmatch(names, name)),
        caches[dis.opmap[name]] if isinstance(caches, list) else caches.get(name, 0),
        effect, per_use, effect_of(name, 2, jump=True) - effect_of(name, 2), use,
        NAME_SHIFTS.get(name, 0), TAKES.get(name, 0),
    ]
    while not members[-1]:
        members.pop()
    return members


def main() -> None:
    families = map(family_of, getattr(dis, "_all_opname", dis.opname)[:256])
    opcodes = ["{%s}," % ",".join(map(str, describe(name) if name else [0])) for name in families]
    print(f"{{.minor = {MINOR}, .free_threaded = {int(FREE_THREADED)}, .calls = {{")
    for line in textwrap.wrap(" ".join([*evaluate(OFFSETS), ".opcodes={", *opcodes, "}"]), 96):
        print(f"    {line}")
    print("}},")


if __name__ == "__main__":
    main()
