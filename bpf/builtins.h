/* What the search for built-in functions is told about an interpreter, and what it finds. The
 * search is in walk_builtins.h. */
#pragma once

#include "bpf/walk.h"

enum {
    ES_MAX_BUILTINS = 16,         /* in one stack; the innermost are kept */
    ES_MAX_SCANNED_UNITS = 16384, /* a call that is further into its code gets no name */
    ES_MAX_VALUES = 256,          /* the deepest stack of values that is followed */
    ES_RECENT_SHAPES = 32,
};

enum es_opcode_trait {
    ES_OPCODE_KNOWN = 1 << 0,   /* not one that stands in for another, as under sys.monitoring */
    ES_OPCODE_EXTENDS = 1 << 1, /* it gives the high bits of the next one's argument */
    ES_OPCODE_CALLS = 1 << 2,
    ES_OPCODE_PREPARES = 1 << 3, /* it may make the call, but its effect belongs to a later one */
    ES_OPCODE_PAIRS = 1 << 4,    /* an empty value may lie below what it calls */
    ES_OPCODE_JUMPS_BY = 1 << 5, /* forwards */
    ES_OPCODE_JUMPS_TO = 1 << 6,
    ES_OPCODE_ENDS = 1 << 7,  /* it never goes on to the next instruction */
    ES_OPCODE_KEEPS = 1 << 8, /* it leaves no result */
    ES_OPCODE_LOADS_NAME = 1 << 9,
    ES_OPCODE_LOADS_LOCAL = 1 << 10,
    ES_OPCODE_HAS_HALVES = 1 << 11, /* the variable that it loads last is in the low four bits */
};

/* What an opcode's effect on the depth of the stack is proportional to. */
enum es_argument_use {
    ES_USES_ALL,
    ES_USES_BIT_0,
    ES_USES_BIT_2,
    ES_USES_FOUR_FLAGS, /* how many of the low four bits are set */
    ES_USES_BOTH_BYTES, /* their sum */
};

struct es_opcode {
    __u16 traits;
    __u8 caches; /* units that follow it, and are no instructions */
    __s8 effect, per_use, if_jumping;
    __u8 use; /* enum es_argument_use */
    /* If it loads a name: by how much to shift its argument, and how many values it takes. */
    __u8 name_shift : 4, takes : 4;
};

/* Offsets in bytes unless said otherwise, as in struct es_layout. */
struct es_call_layout {
    __u32 frame_locals;
    __u32 frame_values;     /* optional: a pointer to the stack of values */
    __u32 code_local_count; /* otherwise that stack follows this many locals */
    __u32 code_names;
    __u32 code_handlers; /* optional */
    __u32 jump_bytes;    /* a number: what one step of a jump's argument stands for */
    __u32 most_callers;  /* a number: how many frames of a stack are worth searching */
    __u32 tuple_items;

    __u32 type_name;
    __u32 type_flags;
    __u32 type_vectorcall;
    __u32 type_weak_list;
    __u32 function_bytes; /* the size of a Python function */
    __u32 builtin_method, builtin_self, builtin_module, builtin_weak_list, builtin_vectorcall;
    __u32 descriptor_owner, descriptor_method, descriptor_vectorcall;

    struct es_opcode opcodes[ES_NO_OPCODE];
};

/* How the code came by a value. A number is an index into the code's names, plus 1. */
struct es_spelling {
    __u16 name;   /* 0 if it was not loaded by name; with ES_SPELT_LOCAL, the index of a local */
    __u16 parent; /* for an attribute, the `name` of its object, or else ES_SPELT_UNKNOWN */
};

enum {
    ES_SPELT_UNKNOWN = 0x7fff,
    ES_SPELT_LOCAL = 0x8000,
};

/* What the bytecode says about one call. */
struct es_call_site {
    __u32 place; /* 1 more than where on the stack of values the call begins; 0 if unknown */
    struct es_spelling spellings[2]; /* of that value and the next */
    __u32 locals;                    /* how many the code has, if its values follow them */
};

enum es_builtin_kind {
    ES_BUILTIN_FUNCTION, /* or a method that is bound */
    ES_BUILTIN_METHOD,
    ES_BUILTIN_TYPE,
    ES_BUILTIN_OBJECT, /* something else of C that can be called, such as a ufunc of numpy */
};

/* Addresses that lead to a callable's name, and that outlive the callable. Any may be 0. */
struct es_builtin {
    __u32 kind;
    __u32 is_sure; /* it is known to be what is called, and not what the call has returned */
    __u64 type;
    __u64 method;       /* a PyMethodDef */
    __u64 owner;        /* a type */
    __u64 module;       /* this and the next two are strings */
    __u64 name, parent; /* as the call site spells it */
};

/* A built-in function in a stack. */
struct es_walked_builtin {
    __u64 id;
    __u32 caller; /* the index of the frame that calls it */
    __u32 reserved;
};

/* The fields of a type that tell what kind of callable its objects are. */
struct es_shape {
    __u64 type; /* plus the walk's salt; 0 if it may not be used again */
    __u64 flags, vectorcall, weak_list, size;
};

struct es_builtin_search {
    /* The scan of the bytecode. Places in that are in units. */
    __u64 bytecode;
    struct es_span handlers; /* what is left of that table */
    __u32 at, goal;
    __u32 number, field, handler; /* what has been read of an argument, or of a handler's entry */
    __s32 depth;                  /* negative in code that is not known to be reached */
    struct es_call_site site;
    struct es_spelling spellings[ES_MAX_VALUES];
    /* For each place that is jumped to: 1 more than the depth there. */
    __u8 arrivals[ES_MAX_SCANNED_UNITS] __attribute__((aligned(8)));

    __u32 traits; /* of the call's opcode */
    struct es_builtin found;
    __u8 type_copy[ES_COPY_BYTES + 8];
    struct es_shape shapes[ES_RECENT_SHAPES];
};
