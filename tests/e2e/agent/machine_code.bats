# The agent's reading and writing of x86-64 instructions, compared with binutils.

# bats file_tags=unprobed
load ../../support/probes

build() {
    cc -I"$ROOT/include" -I"$ROOT/probes" -o machine_code "$TARGETS/machine_code.c" \
        "$ROOT"/probes/agent/dispatch/{copy,encode}_x86_64.c
}

@test "agent: each instruction that it would copy has the size and the target that objdump gives" {
    build
    objdump -dw --disassemble=_PyEval_EvalFrameDefault /usr/bin/python3 >listing
    objdump -dw "$(cc -print-file-name=libm.so.6)" >>listing
    python3 "$ROOT/tests/support/readers/listing.py" ./machine_code <listing >found.json
    holds found.json '.wrong == [] and .copied > 50000'
    holds found.json '.mnemonics | index("mov") and index("jmp") and index("jne") and
        all(test("call|ret|nop|int3|push|pop|lock") | not)'
}

@test "agent: it encodes every kind of operand as the assembler does" {
    build
    ./machine_code encode ours.bin >expected.s
    as -o expected.o expected.s
    objcopy -O binary -j .text expected.o expected.bin
    [[ -s ours.bin ]]
    cmp ours.bin expected.bin
}
