/* The settings, then the entry point, then all else. */
SECTIONS
{
    .text 0 : { *(.bootstrap.settings) *(.bootstrap.entry) *(.text .text.* .rodata .rodata.*) }
    .data : { *(.data .data.* .bss .bss.* .got) }
    /DISCARD/ : { *(.comment .note.* .eh_frame) }
}
ASSERT(SIZEOF(.data) == 0, "the bootstrap is copied into read-only memory, and is never relocated")
