/* Every layout that crosses between a probed interpreter, the BPF programs and the loader.
 *
 * A tracer is one running evalsnoop: a loader in user space, and the BPF programs that it has
 * loaded. It asks an interpreter for data by writing a slot of the control block, a struct that
 * lies in the interpreter's own memory. The interpreter answers with messages, all through the one
 * USDT probe evalsnoop:message.
 *
 * A probe hit is costly, so the interpreter sums events into records and sends those in batches,
 * which is called a flush. What it has counted but not yet sent lies in its lanes, one for each set
 * of threads that never run at once. BPF reads a lane at a flush and when the process ends, and the
 * loader may read it at any time. A "view" is the part of a struct that they read.
 *
 * docs/dev/protocol.md describes the protocol. Addresses are 64-bit integers here because most
 * readers live in another address space. */
#ifndef EVALSNOOP_ABI_H
#define EVALSNOOP_ABI_H

#include <linux/types.h>

#define EVALSNOOP_ABI 4
#define EVALSNOOP_MAGIC "evalsnp"
#define EVALSNOOP_SECTION ".evalsnoop"

/* Set for a launched command, so that an interpreter whose binary has no probes attached yet waits
 * for them. Each launching tracer appends an entry, after a comma if it is not the first:
 *
 *     PID START_TIME NAMESPACES ONLY_PID FEATURES
 *
 * The first two are as /proc/PID/stat has them. NAMESPACES is the sum of the inode numbers of
 * EVALSNOOP_NAMESPACES. The entry is for the process ONLY_PID, or for all if that is 0, and only
 * for interpreters that offer FEATURES. */
#define EVALSNOOP_LAUNCHERS_VARIABLE "EVALSNOOP_LAUNCHERS"

/* A process can find a tracer in /proc, by its PID and start time, only if the two share these
 * namespaces. */
#define EVALSNOOP_NAMESPACES "/proc/self/ns/pid", "/proc/self/ns/time"

/* A launching tracer that no interpreter should wait for takes one of these process names: the
 * first when it has finished, and the second when it traces only now and then. */
#define EVALSNOOP_DONE_NAME "evalsnoop-done"
#define EVALSNOOP_DUTY_NAME "evalsnoop-duty"

/* The signal by which a BPF program answers yes in the handshake (see the messages below). It is
 * SIGURG, which is ignored by default. */
#define EVALSNOOP_YES_SIGNAL 23

/* An interpreter that starts sets this sa_mask on SIGSTKFLT, a signal that Linux never sends. The
 * mask has no effect without a handler. But BPF can read it as the process ends, and so can tell
 * that the process was an interpreter even if no probe was attached and no loader had looked. */
#define EVALSNOOP_MARK_SIGNAL 16
#define EVALSNOOP_MARK_MASK 0x65616c73UL

enum {
    EVALSNOOP_SLOTS = 4,     /* the most tracers that one process can have */
    EVALSNOOP_LEASES = 32,   /* the most tracers that one binary can have */
    EVALSNOOP_LAUNCHERS = 8, /* the most tracers that can launch one another in a chain */
    EVALSNOOP_OPCODES = 256,
    EVALSNOOP_NO_OPCODE = EVALSNOOP_OPCODES, /* what precedes a thread's first opcode */
    EVALSNOOP_BATCH_RECORDS = 8192,          /* the most that one message carries */
    /* The most records that a batch may grow to before it is sent. */
    EVALSNOOP_MAX_HELD_RECORDS = 1 << 21,
    EVALSNOOP_PATTERN_BYTES = 3968,
    EVALSNOOP_NAME_BYTES = 2000, /* for a name, and again for its file */
    EVALSNOOP_OCTAVE_BUCKETS = 8,
    EVALSNOOP_SAMPLE_SCALE = 256,
    EVALSNOOP_LISTED_WAITERS = 4096, /* the most waiters that a lane lists */
    EVALSNOOP_MAX_SITES = 1 << 18,   /* the most that a lane counts at once */
    EVALSNOOP_MAX_SLOWEST = 100,
    EVALSNOOP_VARIABLE_BYTES = 124, /* for the name of a label's variable, with its NUL */
    EVALSNOOP_LABEL_CHARACTERS = 128,
    EVALSNOOP_LABEL_BYTES = 4 * (EVALSNOOP_LABEL_CHARACTERS + 1), /* with the mark of a cut */
};

enum evalsnoop_feature {
    EVALSNOOP_FEATURE_OPCODES = 1 << 0,
    EVALSNOOP_FEATURE_ALLOCS = 1 << 1,
    EVALSNOOP_FEATURE_CALLS = 1 << 2,
    EVALSNOOP_FEATURE_LINES = 1 << 3,
    EVALSNOOP_FEATURE_GC = 1 << 4,
    EVALSNOOP_FEATURE_GIL = 1 << 5,
    /* The next two need ALLOCS. */
    EVALSNOOP_FEATURE_ALLOC_STACKS = 1 << 6,
    EVALSNOOP_FEATURE_LIVE = 1 << 7,
    /* Calls are sent as single events, and without EVALSNOOP_SLOT_COUNTS_CALLS not in records.
     * This needs CALLS, and the other TRACE features need this. */
    EVALSNOOP_FEATURE_TRACE = 1 << 8,
    EVALSNOOP_FEATURE_TRACE_LINES = 1 << 9,
    EVALSNOOP_FEATURE_TRACE_EXCEPTIONS = 1 << 10,
    EVALSNOOP_FEATURE_TRACE_C_CALLS = 1 << 11,
    EVALSNOOP_FEATURE_TRACE_USAGE = 1 << 12,
    /* No slot asks for this. The runtime arms it while the per-event probe of opcodes or of lines
     * is in use. */
    EVALSNOOP_FEATURE_STEPS = 1 << 13,
    /* Each thread keeps a shadow stack for a sampler. The adapter is armed with CALLS as well. */
    EVALSNOOP_FEATURE_PROFILE = 1 << 14,
    /* The slowest calls of each function are sent as events. This needs CALLS. The adapter is armed
     * with GC as well. */
    EVALSNOOP_FEATURE_SLOWEST = 1 << 15,
    /* The calls of SLOWEST and of TRACE have labels. */
    EVALSNOOP_FEATURE_LABELS = 1 << 16,
    /* The events of TRACE say which task or greenlet they are in. */
    EVALSNOOP_FEATURE_TRACE_TASKS = 1 << 17,
    /* Each instruction is counted by itself, with the misses of its specialisation. */
    EVALSNOOP_FEATURE_SITES = 1 << 21,
    /* ALLOCS, GC and GIL count only what a thread does while a function that the slot's patterns
     * select is on its stack. The lane's shared records of allocations are then not for this
     * slot. */
    EVALSNOOP_FEATURE_UNDER = 1 << 24,
    /* What the sampled blocks add up to is followed, to find when it is highest. This needs
     * ALLOC_STACKS. */
    EVALSNOOP_FEATURE_PEAK = 1 << 18,
};

/* The features that must see each block freed. Only one tracer of a process can have any. */
#define EVALSNOOP_FREEING_FEATURES (EVALSNOOP_FEATURE_LIVE | EVALSNOOP_FEATURE_PEAK)

/* The features that send events. */
#define EVALSNOOP_EVENT_FEATURES (EVALSNOOP_FEATURE_TRACE | EVALSNOOP_FEATURE_SLOWEST)

/* Records */

/* What a record counts. Each comment says what the fields of the key and of the record then
 * mean. */
enum evalsnoop_kind {
    EVALSNOOP_KIND_NONE,
    /* id: an opcode; other: the opcode before it, or 0 */
    EVALSNOOP_KIND_OPCODE,
    /* id: a type; sum[0]: bytes */
    EVALSNOOP_KIND_OBJECT,
    /* id: the upper bound of a size class; sum[0]: bytes */
    EVALSNOOP_KIND_REQUEST,
    /* id: a function; count: calls that began */
    EVALSNOOP_KIND_ENTERED,
    /* id: a function; other: its caller, or 0; the tag's detail: which octave of the histogram the
     * latency falls in; sum[0]: latency; sum[1]: self time; min, max and buckets: latency */
    EVALSNOOP_KIND_RETURNED,
    /* Keyed as RETURNED, without the octave; count: resumes; sum[0]: running time */
    EVALSNOOP_KIND_SUSPENDED,
    /* id: a function; count: calls that ended but began before tracing did */
    EVALSNOOP_KIND_INHERITED,
    /* count: events dropped because the runtime could get no memory */
    EVALSNOOP_KIND_NO_MEMORY,
    /* id: a file; other: a line; count: how often it ran */
    EVALSNOOP_KIND_LINE,
    /* Keyed as LINE. It says that the line has code, whether or not that has run. */
    EVALSNOOP_KIND_EXECUTABLE,
    /* id: a stack; count: samples; sum[0]: the bytes that they stand for; sum[1]: the requests that
     * they stand for, times EVALSNOOP_SAMPLE_SCALE */
    EVALSNOOP_KIND_SAMPLED,
    /* As SAMPLED, for the samples whose memory has been freed */
    EVALSNOOP_KIND_SAMPLE_FREED,
    /* As OBJECT, for the deaths of the objects counted there. A resize is a death and a rebirth. */
    EVALSNOOP_KIND_DIED,
    EVALSNOOP_KIND_REBORN,
    /* A garbage collection. id: a stack; other: the generation; sum[1]: objects collected; the
     * other figures are its duration, as in RETURNED */
    EVALSNOOP_KIND_PAUSE,
    /* id: a thread; the figures are the durations of its waits for the GIL, as in RETURNED */
    EVALSNOOP_KIND_WAIT,
    /* id: a thread; count: times that it took the GIL; sum[0]: for how long it held it */
    EVALSNOOP_KIND_HOLD,
    /* id: the stack of a thread that held the GIL while others waited; other: that thread; count:
     * holds; sum[0]: how long they kept others waiting; sum[1]: how often the stack was walked */
    EVALSNOOP_KIND_BLOCKING,
    /* BPF makes these two for the threads that were waiting for the GIL, or holding it, when their
     * process died. id: a thread; other: its since_ns; sum[0]: the kernel's clock at the death;
     * sum[1], for a hold: the lane's contended_since_ns */
    EVALSNOOP_KIND_OPEN_WAIT,
    EVALSNOOP_KIND_OPEN_HOLD,
    /* The agent has stopped counting for good. id: its enum evalsnoop_verdict */
    EVALSNOOP_KIND_GAVE_UP,
    /* id: a coroutine; the figures are some of its slices, as in RETURNED, the longest included */
    EVALSNOOP_KIND_STRETCH,
    /* As SAMPLED and SAMPLE_FREED, but only up to the latest peak. So the first less the second is
     * what a stack held then. */
    EVALSNOOP_KIND_TAKEN_BY_PEAK,
    EVALSNOOP_KIND_FREED_BY_PEAK,
    /* count: new peaks; max: the time of the latest, on the process's CLOCK_MONOTONIC */
    EVALSNOOP_KIND_PEAK,
    /* id: when a short period began, on that clock; count: samples taken or freed in it; sum[0] and
     * sum[1]: the bytes of each; max: the most bytes that were held */
    EVALSNOOP_KIND_HELD,
    /* BPF makes this as a process ends. id: the kernel's clock; sum[0]: its resident bytes; sum[1]:
     * the most that it has ever had */
    EVALSNOOP_KIND_RESIDENT,
    /* id: an instruction; other: its code; extra: its line; the tag's detail: the low part of its
     * offset; count: executions; sum[0]: misses. See struct evalsnoop_site. */
    EVALSNOOP_KIND_SITE,
    /* Under EVALSNOOP_SLOT_UNTIMED, in place of ENTERED, RETURNED and SUSPENDED. id: a function;
     * other: its caller, or 0; count: calls that ended; sum[0]: calls that began; sum[1]: the
     * resumes of those that ended */
    EVALSNOOP_KIND_COUNTED,
};

/* A tag holds a kind in its low byte, then these flags, then a 16-bit detail. */
enum evalsnoop_tag {
    EVALSNOOP_TAG_KIND = 0xff,
    EVALSNOOP_TAG_RECURSIVE = 1 << 8,      /* the function was already on the stack */
    EVALSNOOP_TAG_RECURSIVE_EDGE = 1 << 9, /* and had been called by the same caller */
    EVALSNOOP_TAG_SUSPENDED = 1 << 10,     /* its running time is in a SUSPENDED record */
    EVALSNOOP_TAG_SAMPLED = 1 << 11,       /* a sampled stack, which stands for many short holds */
    EVALSNOOP_TAG_GENERAL = 1 << 15,       /* an opcode that has specialised forms, and is none */
    EVALSNOOP_TAG_DETAIL_SHIFT = 16,
};

/* Whether a record with this tag counts events. The others add detail to events that are counted
 * elsewhere. */
static inline int evalsnoop_counts_events(__u32 tag)
{
    __u32 kind = tag & EVALSNOOP_TAG_KIND;
    return kind == EVALSNOOP_KIND_OPCODE || kind == EVALSNOOP_KIND_OBJECT ||
           kind == EVALSNOOP_KIND_REQUEST || kind == EVALSNOOP_KIND_RETURNED ||
           kind == EVALSNOOP_KIND_NO_MEMORY || kind == EVALSNOOP_KIND_LINE ||
           kind == EVALSNOOP_KIND_PAUSE || kind == EVALSNOOP_KIND_WAIT ||
           kind == EVALSNOOP_KIND_HOLD || kind == EVALSNOOP_KIND_SITE ||
           kind == EVALSNOOP_KIND_COUNTED;
}

/* Ids are hashes of names, so they mean the same in every process. */
struct evalsnoop_key {
    __u64 id;
    __u64 other;
    __u32 tag;
    __u32 extra; /* 0 unless its kind says otherwise */
};

/* The sum of all events with one key since the last flush. */
struct evalsnoop_record {
    struct evalsnoop_key key;
    __u64 count;
    __u64 sum[2];
    __u64 min;
    __u64 max;
    __u32 buckets[EVALSNOOP_OCTAVE_BUCKETS];
};

/* The histogram bucket of a value. Values below 16 have one each, and each doubling above that, an
 * octave, has 8. A record holds the buckets of one octave. */
static inline unsigned evalsnoop_bucket(__u64 value)
{
    unsigned shift = 60 - (unsigned)__builtin_clzll(value | EVALSNOOP_OCTAVE_BUCKETS);
    return shift * EVALSNOOP_OCTAVE_BUCKETS + (unsigned)(value >> shift);
}

/* Events, which EVALSNOOP_FEATURE_TRACE sends one by one. Only functions that the slot's patterns
 * select have any. */

enum evalsnoop_event_kind {
    /* id: the function */
    EVALSNOOP_EVENT_CALL = 1,
    EVALSNOOP_EVENT_YIELD,
    EVALSNOOP_EVENT_RESUME,
    EVALSNOOP_EVENT_RETURN, /* may follow a yield, if the call is closed while suspended */
    EVALSNOOP_EVENT_LINE,
    /* id: the exception's type. There is one in each frame that it passes through. */
    EVALSNOOP_EVENT_EXCEPTION,
    /* id: the C function; call: the Python call that makes it, which has one open at most */
    EVALSNOOP_EVENT_C_CALL,
    EVALSNOOP_EVENT_C_RETURN,
    /* Comes just before a CALL or a RETURN, under EVALSNOOP_FEATURE_TRACE_USAGE.
     * id: the user CPU time of the whole process, in nanoseconds; began: its resident bytes */
    EVALSNOOP_EVENT_USAGE,
    /* A piece of a text, which is in `text`. line: its offset; depth: the size of the whole. A
     * label comes just before the YIELD, RETURN or SLOW_CALL that has it. A task's name comes
     * before the first of each run of events in that task. */
    EVALSNOOP_EVENT_LABEL,
    EVALSNOOP_EVENT_TASK_NAME,
    /* One of the slowest calls has ended. id: the function; call: its running time, less that of
     * the parts; depth: how many parts follow */
    EVALSNOOP_EVENT_SLOW_CALL,
    /* Those parts. call: the time; for an await, line: where, and id: how often */
    EVALSNOOP_EVENT_SLOW_GIL,
    EVALSNOOP_EVENT_SLOW_GC,
    EVALSNOOP_EVENT_SLOW_AWAIT,
};

enum evalsnoop_event_flag {
    EVALSNOOP_EVENT_RAISED = 1 << 0,    /* a RETURN or C_RETURN by exception */
    EVALSNOOP_EVENT_INHERITED = 1 << 1, /* the call began before tracing did, and has no CALL */
    EVALSNOOP_EVENT_GENERATOR = 1 << 2,
    EVALSNOOP_EVENT_COROUTINE = 1 << 3,
};

struct evalsnoop_event {
    __u64 number; /* counts up from 0 in each lane */
    __u64 time;   /* nanoseconds, on the clock that the slot's tick_scale defines */
    __extension__ union {
        __extension__ struct {
            __u64 began; /* the time of the call's CALL; if it is inherited, of its first event */
            __u64 call;  /* unique within the process */
            __u64 id;
        };
        char text[24];
    };
    __u64 thread; /* an id */
    __u32 line;   /* of a LINE or an EXCEPTION */
    __u32 depth;  /* how many selected calls are running below this one */
    __u16 kind;
    __u16 flags;
    __u32 task; /* a hash of its task or greenlet, of 30 bits; 0 if it is in none */
};

enum {
    EVALSNOOP_BATCH_EVENTS = 4096,
};

/* Messages */

enum evalsnoop_message_kind {
    /* The first three make up the handshake, in which a starting interpreter asks a tracer's BPF
     * program questions that EVALSNOOP_YES_SIGNAL answers. They are meant for the holder of the
     * lease whose number is in `lane`, and have no token. */
    EVALSNOOP_MESSAGE_HELLO = 1, /* Am I wanted? With data 0, no answer must be sent. */
    EVALSNOOP_MESSAGE_SPELL,     /* Does byte `data` of your slot have any bit of `size`? */
    EVALSNOOP_MESSAGE_KNOWN,     /* Has your loader taken note of me? */

    EVALSNOOP_MESSAGE_ACTIVE,  /* there may be unsent data from now on; data is the control block */
    EVALSNOOP_MESSAGE_GOODBYE, /* all has been sent: the process or the tracing ends */
    /* Take the counters, and the first `size` records, of the lane view at `data`. */
    EVALSNOOP_MESSAGE_FLUSH,
    EVALSNOOP_MESSAGE_NAME,      /* data points at size bytes of a name */
    EVALSNOOP_MESSAGE_EVENTS,    /* data points at size events */
    EVALSNOOP_MESSAGE_NO_MEMORY, /* the lane has no memory to count for this slot */

    /* Part of the handshake too, and asked first: is your loader about to say if I am wanted? */
    EVALSNOOP_MESSAGE_DECIDING,
};

/* The argument of evalsnoop:message. Its address is in the register of a function's first
 * argument. */
struct evalsnoop_message {
    __u32 kind;
    __u32 lane;
    __u64 token; /* of the slot that this answers */
    __u64 data;
    __u64 size;
};

enum evalsnoop_name_kind {
    /* For a type or a C function, `file` is its module. For an opcode, it is its family. Under
     * EVALSNOOP_FEATURE_TRACE, the id after a function's is named for its module. */
    EVALSNOOP_NAME_PLAIN,
    /* Of the thread that sends it. */
    EVALSNOOP_NAME_THREAD,
    /* The text is name_size bytes of struct evalsnoop_frame, innermost first. */
    EVALSNOOP_NAME_STACK,
};

/* In the name of a file whose lines are counted, the name part tells which version of the file the
 * code came from. It is the file's evalsnoop_file_stamp() in hexadecimal; or this word, if the file
 * may have changed since the code was read; or empty, if there is no such file. */
#define EVALSNOOP_FILE_CHANGED "changed"

struct evalsnoop_frame {
    __u32 function[2]; /* its id, low half first */
    __u32 line;
};

/* What an id stands for. */
struct evalsnoop_name {
    __u64 id;
    __u32 line;
    __u16 name_size;
    __u16 file_size;
    __u32 cut; /* the text is cut short, though the id is a hash of all of it */
    __u32 kind;
    char text[2 * EVALSNOOP_NAME_BYTES]; /* the name, then the file: mostly UTF-8, no NULs added */
};

/* Lanes */

/* counts[opcode][the opcode before it] */
struct evalsnoop_pairs {
    __u32 counts[EVALSNOOP_OPCODES][EVALSNOOP_OPCODES + 1];
};

/* The record for one entry of struct evalsnoop_pairs. `ids` is the control block's opcode_ids. */
static inline struct evalsnoop_record evalsnoop_pair_record(const __u64 *ids, unsigned opcode,
                                                            unsigned previous, __u32 count)
{
    struct evalsnoop_record record = {
        {ids[opcode], 0, EVALSNOOP_KIND_OPCODE, 0}, count, {0, 0}, 0, 0, {0}};
    if (previous != EVALSNOOP_NO_OPCODE)
        record.key.other = ids[previous];
    return record;
}

/* How many counters of lines the loader reads from a lane. Each piece of code counts as some more.
 * A lane is flushed before it holds so many. */
#define EVALSNOOP_MAX_UNSWEPT_LINES (1 << 23)
#define EVALSNOOP_LINES_PER_CODE 32

/* The counters of one piece of code's lines. */
struct evalsnoop_line_counts {
    __u64 next;   /* the next of these that may hold counts, or 0 */
    __u64 counts; /* a __u32 for each of `span` lines */
    __u64 file;   /* an id */
    __u32 first_line, span;
    __u64 audience; /* a bit for each slot that counts these lines */
};

/* Moving a line's count into a record takes two stores, and the process can be killed between them.
 * The count at `counter` has been moved if the __u64 at `total` has reached `goal`. */
struct evalsnoop_line_move {
    __u64 counter;
    __u64 total;
    __u64 goal;
};

/* The counters of one instruction, for as long as it has one opcode.
 *
 * The key's `id` is named for the opcode. That name's file is the family, a space and the argument,
 * and its line is the part of the offset that the tag has no room for. `other` is named for the
 * function, and the id after it for the version of its file, as under EVALSNOOP_FEATURE_LINES.
 *
 * A specialised instruction that misses counts down the 16-bit word that follows it. That is
 * noticed when it next runs, so the latest miss may not be in `misses` yet. */
struct evalsnoop_site {
    __u64 address; /* 0 once its code has been freed */
    __extension__ union {
        __u64 both; /* for noting a miss in one store */
        __extension__ struct {
            __u32 seen; /* the opcode; if `step` is set, all four bytes that were at the address */
            __u32 misses;
        };
    };
    __u32 count;
    __u8 step;     /* what a miss takes off that word; 0 unless the word is being watched */
    __u8 audience; /* a bit for each slot that selects its function */
    __u16 unused;
    struct evalsnoop_key key;
    __u64 own[2]; /* the runtime's */
};

/* Whether a site has a miss that is not counted yet. `now` is the four bytes at its address. */
static inline int evalsnoop_site_has_missed(__u32 seen, __u32 step, __u32 now)
{
    return step && (__u16)((seen >> 16) - step) == now >> 16;
}

/* A thread that holds a lane's lock or waits for it. A hold or a wait gets into a record only when
 * it is over, which may be never, so meanwhile it is kept where tracers can read it. Times are of
 * CLOCK_MONOTONIC. */
struct evalsnoop_lock_user {
    __u64 thread;   /* an id, which is odd; anything even means that there is no such thread */
    __u64 since_ns; /* when the wait began, or the part of the hold that is in no record yet */
    __u64 thread_pointer;
    __u64 tid; /* in its own PID namespace */
};

/* The unsent data of threads that never run at the same time, such as those of one GIL.
 *
 * A flush makes `sequence` odd, has every tracer take its share, and only then clears anything. So
 * a tracer that remembers how much it took at which sequence number never takes a count twice,
 * wherever the process is stopped and however often a message is delivered. */
struct evalsnoop_lane_view {
    __u64 next;     /* the next lane, or 0 */
    __u64 sequence; /* odd while data moves or is sent */
    __u64 activity; /* changes whenever a thread enters the lane */
    __u32 number;
    __u32 running;    /* a thread is inside the lane */
    __u64 announced;  /* the lane has sent EVALSNOOP_MESSAGE_ACTIVE to all its tracers */
    __u64 pairs;      /* a struct evalsnoop_pairs, shared by all slots */
    __u64 opcode_ids; /* those of the control block */
    __u64 counters;   /* records of allocations, shared by all slots; some are unused */
    __u64 counter_count;
    __u64 lines; /* the first struct evalsnoop_line_counts that may hold counts, or 0 */
    __u64 sites; /* an array of struct evalsnoop_site, shared by all slots */
    __u64 site_count;
    struct evalsnoop_lock_user holder;
    __u64 contended_since_ns; /* since when some thread has been waiting; 0 if none is */
    __u64 waiters;            /* an array of struct evalsnoop_lock_user */
    __u64 waiter_count;       /* how many entries of that array have ever been used */
    struct evalsnoop_batch_view {
        __u64 token; /* 0 unless the lane counts for this slot */
        __u64 records;
        __u64 count;
        __u64 events;
        __u64 event_count;
        struct evalsnoop_line_move move;
    } batches[EVALSNOOP_SLOTS];
};

/* Whether a slot with these features takes a lane's `counters`. */
static inline int evalsnoop_shares_counters(__u64 features)
{
    return features & EVALSNOOP_FEATURE_ALLOCS && !(features & EVALSNOOP_FEATURE_UNDER);
}

/* Shadow stacks. Under EVALSNOOP_FEATURE_PROFILE each thread keeps a copy of its stack in this
 * form, so that a sampler need know nothing of the interpreter's frames. */

/* The lines at one unit of bytecode. A line counts as run when an instruction that `starts` it
 * follows one that does not have it in `continues`. 0 means no line. */
struct evalsnoop_place {
    __u32 starts;
    __u32 continues;
};

/* A piece of code on a shadow stack. A struct evalsnoop_place for each unit follows it in
 * memory. */
struct evalsnoop_shadow_code {
    __u64 id;
    __u64 first; /* the address of its first unit; 0 if frames have no position */
    __u64 units; /* 0 if its lines are not known */
};

struct evalsnoop_shadow_frame {
    __u64 frame;
    __u64 code; /* a struct evalsnoop_shadow_code; 0 for a frame that is not shown */
};

struct evalsnoop_shadow_view {
    __u64 token;
    __u64 owner;  /* the address of the thread's struct evalsnoop_sampled_thread */
    __u64 thread; /* an id */
    __u64 bottom; /* an array of struct evalsnoop_shadow_frame; the first entry is a blank */
    __u64 top;    /* the innermost entry; 0 while the array is being built */
    __u64 position_offset;
    __u64 unit;
};

/* Each thread has this at the control block's thread_offset from its thread pointer. */
struct evalsnoop_sampled_thread {
    /* The addresses of struct evalsnoop_shadow_view, each of which may be 0 or stale. */
    __u64 shadows[EVALSNOOP_SLOTS];
    __u64 may_have_frames;
};

/* The control block */

enum evalsnoop_slot_flag {
    EVALSNOOP_SLOT_NO_CHILDREN = 1 << 0,
    /* Under EVALSNOOP_FEATURE_TRACE, calls are counted in records too. */
    EVALSNOOP_SLOT_COUNTS_CALLS = 1 << 1,
    /* Calls are counted without reading a clock, unless TRACE, SLOWEST or LABELS needs one. */
    EVALSNOOP_SLOT_UNTIMED = 1 << 2,
};

/* A tracer's request.
 *
 * A lease is one of the probes evalsnoop:lease0 to lease31. Each tracer attaches to a different
 * one, and the kernel keeps that probe's semaphore up until the tracer ends, however it ends. A
 * slot is in force only while the semaphore of its lease is up. */
struct evalsnoop_slot {
    __u64 checksum;   /* of the rest, so that a half-written slot is ignored */
    __u64 token;      /* a random number that identifies the request; 0 in a free slot */
    __u64 features;   /* enum evalsnoop_feature */
    __u64 tick_scale; /* nanoseconds per CPU tick, times 2^32; 0 to use CLOCK_MONOTONIC */
    __u32 lease;
    __u32 flags;
    __u64 tracer_pid;
    __u64 sample_bytes;   /* the mean distance between sampled allocations */
    __u64 slower_than_ns; /* if not 0, a trace has only the RETURN of calls that take this long */
    __u64 held_records;   /* see evalsnoop_held_records() */
    __u64 since_ns;       /* when it was written, on the process's CLOCK_MONOTONIC; may be 0 */
    __u32 slowest;        /* how many calls of each function are wanted */
    char variable[EVALSNOOP_VARIABLE_BYTES]; /* the name of the one that labels come from */
    /* Globs that select functions, each ended by NUL; an empty one comes last. */
    char patterns[EVALSNOOP_PATTERN_BYTES];
};

/* How many records a lane's batch for this slot may grow to before it must be sent. */
static inline __u32 evalsnoop_held_records(const struct evalsnoop_slot *slot)
{
    if (slot->held_records < EVALSNOOP_BATCH_RECORDS)
        return EVALSNOOP_BATCH_RECORDS;
    return slot->held_records < EVALSNOOP_MAX_HELD_RECORDS ? (__u32)slot->held_records
                                                           : (__u32)EVALSNOOP_MAX_HELD_RECORDS;
}

enum evalsnoop_state {
    EVALSNOOP_STATE_ON_DISK, /* not relocated yet: a write could be lost */
    EVALSNOOP_STATE_LOADED,  /* the interpreter fills its own slots, and no loader may */
    EVALSNOOP_STATE_WAITING, /* for a loader to fill a slot */
    EVALSNOOP_STATE_RUNNING, /* bytecode may have run */
};

/* What a launching tracer has to say to an interpreter that may be waiting for it. */
enum evalsnoop_reply {
    EVALSNOOP_REPLY_NONE,
    EVALSNOOP_REPLY_ATTACHING,
    EVALSNOOP_REPLY_READY,
    EVALSNOOP_REPLY_DECLINED,
};

/* The `runtime` of the agent's control block. The agent is a library that brings the probes into a
 * stock CPython; docs/agent.md describes it. */
#define EVALSNOOP_AGENT_RUNTIME "CPython (agent)"

/* What the agent has made of the interpreter that it was loaded into. It counts only while the
 * verdict is PROVED. That may later give way to a refusal, which is final. */
enum evalsnoop_verdict {
    EVALSNOOP_VERDICT_NONE, /* not yet */
    EVALSNOOP_VERDICT_PROVED,
    EVALSNOOP_VERDICT_SPARE, /* another copy of the agent, or a probed build, serves the process */
    EVALSNOOP_VERDICT_UNKNOWN_VERSION,
    EVALSNOOP_VERDICT_NO_TABLE,     /* it has no dispatch table of labels */
    EVALSNOOP_VERDICT_NO_REGISTER,  /* no register always holds the next instruction */
    EVALSNOOP_VERDICT_WRONG_LAYOUT, /* frames or code are not as in that version's headers */
    EVALSNOOP_VERDICT_MISCOUNT,     /* code of known length was not counted exactly */
    EVALSNOOP_VERDICT_NO_GIL,       /* taking and dropping the GIL cannot be seen */
    EVALSNOOP_VERDICT_READ_ONLY,    /* the system does not let it change the table */
    EVALSNOOP_VERDICT_JIT,
    EVALSNOOP_VERDICT_ALLOCATOR, /* other code has removed its hook from the allocator */
    EVALSNOOP_VERDICT_EVALUATOR, /* before 3.11, other code evaluates frames (PEP 523) */
};

/* An idle agent does not watch `attention`. So after setting that, a loader rings each bell: it
 * writes the one byte `value` at `address`, which is in the read-only dispatch table. */
struct evalsnoop_bell {
    __u64 address;
    __u64 value;
};

/* The only content of the section EVALSNOOP_SECTION. Fields up to `runtime` are the same in every
 * ABI version. The loader writes `attention`, `replies`, `round` and `slots`, and no more. */
struct evalsnoop_control {
    char magic[8];
    __u32 abi;
    __u32 state;
    char runtime[48]; /* such as "CPython 3.13.5" */
    __u64 features;   /* what this interpreter offers */
    /* The interpreter watches these four as one word. */
    __u16 attention;                                       /* 1 asks it to read the slots */
    __u16 step_semaphore, call_semaphore, alloc_semaphore; /* of the per-event probes */
    __u64 lanes;                       /* the first struct evalsnoop_lane_view */
    __u8 replies[EVALSNOOP_LAUNCHERS]; /* in the order of EVALSNOOP_LAUNCHERS_VARIABLE */
    __u32 verdict;                     /* enum evalsnoop_verdict; only the agent sets it */
    __u32 bell_count;
    __u64 bells; /* an array of struct evalsnoop_bell */
    /* A loader changes this when it has collected. The search for the slowest calls starts anew. */
    __u64 round;
    __u64 reserved[3];
    /* From a thread's thread pointer to its struct evalsnoop_sampled_thread. */
    __s64 thread_offset;
    __u64 retired[EVALSNOOP_SLOTS];     /* tokens whose tracers are known to be gone */
    __u64 semaphores[EVALSNOOP_LEASES]; /* the address of each lease's 16-bit semaphore */
    __u64 opcode_ids[EVALSNOOP_OPCODES];
    struct evalsnoop_slot slots[EVALSNOOP_SLOTS];
};

/* FNV-1a, for ids and checksums. */
#define EVALSNOOP_HASH_START 0xcbf29ce484222325ULL

static inline __u64 evalsnoop_hash(__u64 hash, const void *data, __u64 size)
{
    for (__u64 i = 0; i < size; i++)
        hash = (hash ^ ((const unsigned char *)data)[i]) * 0x100000001b3ULL;
    return hash;
}

/* A number that differs for each version of a file. The arguments are from its struct stat. */
static inline __u64 evalsnoop_file_stamp(__u64 inode, __u64 size, __u64 ctime_s, __u64 ctime_ns)
{
    __u64 facts[] = {inode, size, ctime_s, ctime_ns}, stamp = EVALSNOOP_HASH_START;
    for (int i = 0; i < 4; i++)
        stamp = (stamp ^ stamp >> 29 ^ facts[i]) * 0x9e3779b97f4a7c15ULL;
    return stamp;
}

static inline __u64 evalsnoop_slot_checksum(const struct evalsnoop_slot *slot)
{
    return evalsnoop_hash(EVALSNOOP_HASH_START, (const char *)slot + sizeof slot->checksum,
                          sizeof *slot - sizeof slot->checksum);
}

#endif
