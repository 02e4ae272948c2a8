/* Ids, and the names behind them.
 *
 * Code and types are looked up by address, but a record identifies them by a hash of their name,
 * file and line. So an address can be reused, forks agree with their parent, and a function that is
 * compiled a million times is still one row. A tracer is sent the name behind an id when its share
 * first meets that code or type. */
#include "names.h"

#include <errno.h>
#include <fnmatch.h>
#include <string.h>

#include "adapter.h"
#include "batch.h"
#include "usdt.h"

/* The features that report stacks. They need the names of all functions, selected or not. */
#define STACK_FEATURES                                                               \
    (EVALSNOOP_FEATURE_GC | EVALSNOOP_FEATURE_GIL | EVALSNOOP_FEATURE_ALLOC_STACKS | \
     EVALSNOOP_FEATURE_PROFILE)

/* Collects as much of a text as fits, and hashes all of it. */
struct writer {
    char *at, *end;
    uint64_t hash;
    bool cut;
};

static void put(struct writer *writer, const unsigned char *bytes, size_t size)
{
    writer->hash = evalsnoop_hash(writer->hash, bytes, size);
    writer->cut |= size > (size_t)(writer->end - writer->at);
    if (!writer->cut) {
        memcpy(writer->at, bytes, size);
        writer->at += size;
    }
}

static void put_code_point(struct writer *writer, uint32_t point)
{
    unsigned char bytes[4];
    /* Python keeps an undecodable byte as a lone surrogate, which is turned back into that byte. */
    if (point < 0x80 || (point >= 0xdc80 && point <= 0xdcff)) {
        bytes[0] = (unsigned char)point;
        put(writer, bytes, 1);
        return;
    }
    size_t size = point < 0x800 ? 2 : point < 0x10000 ? 3 : 4;
    for (size_t i = size - 1; i > 0; i--, point >>= 6)
        bytes[i] = 0x80 | (point & 0x3f);
    bytes[0] = (unsigned char)(0xff00 >> size | point);
    put(writer, bytes, size);
}

static void put_text(struct writer *writer, const struct evalsnoop_text *text)
{
    for (size_t i = 0; i < text->length; i++) {
        if (text->width == 0)
            put(writer, (const unsigned char *)text->data + i, 1);
        else if (text->width == 1)
            put_code_point(writer, ((const uint8_t *)text->data)[i]);
        else if (text->width == 2)
            put_code_point(writer, ((const uint16_t *)text->data)[i]);
        else
            put_code_point(writer, ((const uint32_t *)text->data)[i]);
    }
}

void evalsnoop_label_add(struct evalsnoop_label *label, struct evalsnoop_text text)
{
    enum {
        ELLIPSIS = 0x2026
    };
    struct writer writer = {label->text + label->size, label->text + sizeof label->text, 0, false};
    size_t unit = text.width ? (size_t)text.width : 1;
    for (size_t i = 0; i < text.length && label->characters <= EVALSNOOP_LABEL_CHARACTERS; i++) {
        const unsigned char *at = (const unsigned char *)text.data + i * unit;
        label->characters += text.width || (*at & 0xc0) != 0x80;
        if (label->characters > EVALSNOOP_LABEL_CHARACTERS)
            put_code_point(&writer, ELLIPSIS);
        else
            put_text(&writer, &(struct evalsnoop_text){at, 1, text.width});
    }
    label->size = (uint16_t)(writer.at - label->text);
}

static uint16_t put_texts(struct evalsnoop_name *name, size_t offset,
                          const struct evalsnoop_text *texts, size_t count)
{
    char *start = name->text + offset;
    /* One byte is left for the NUL that selects() adds. */
    struct writer writer = {start, start + EVALSNOOP_NAME_BYTES - 1, name->id, false};
    for (size_t i = 0; i < count; i++)
        put_text(&writer, &texts[i]);
    name->id = evalsnoop_hash(writer.hash, "", 1);
    name->cut |= writer.cut;
    return (uint16_t)(writer.at - start);
}

void evalsnoop_compose(struct evalsnoop_name *name, const struct evalsnoop_description *description)
{
    name->line = description->line;
    name->id = evalsnoop_hash(EVALSNOOP_HASH_START, &name->line, sizeof name->line);
    name->cut = false;
    name->kind = EVALSNOOP_NAME_PLAIN;
    name->name_size = put_texts(name, 0, &description->name, 1);
    struct evalsnoop_text file[] = {evalsnoop_string("<generated in "), description->generated_in,
                                    evalsnoop_string(">")};
    name->file_size = description->generated_in.length
                          ? put_texts(name, name->name_size, file, 3)
                          : put_texts(name, name->name_size, &description->file, 1);
    name->id += !name->id; /* 0 stands for none */
}

static void send_name(const struct share *share, const struct evalsnoop_name *name)
{
    send_to(share, EVALSNOOP_MESSAGE_NAME, name, name_bytes(name));
}

uint64_t evalsnoop_send_once(struct share *share, const struct evalsnoop_name *name)
{
    uint64_t *sent = &share->sent[(name->id * GOLDEN_RATIO >> 32) % SENT_CACHE_SIZE];
    if (*sent != name->id)
        send_name(share, name);
    return *sent = name->id;
}

void evalsnoop_identify_thread(void)
{
    if (evalsnoop_thread.id)
        return;
    uint64_t unique[] = {evalsnoop_now_ns(), evalsnoop_ticks(), ADDRESS(&evalsnoop_thread)};
    evalsnoop_thread.id = evalsnoop_hash(EVALSNOOP_HASH_START, unique, sizeof unique) | 1;
    evalsnoop_thread.tid = offers_gil() ? evalsnoop_tid() : 0;
}

void evalsnoop_name_thread(struct evalsnoop_lane *lane)
{
    evalsnoop_identify_thread();
    evalsnoop_thread.named_since = lane->generation;
    evalsnoop_compose(&lane->name,
                      &(struct evalsnoop_description){.name = evalsnoop_adapter->thread_name()});
    lane->name.id = evalsnoop_thread.id;
    lane->name.kind = EVALSNOOP_NAME_THREAD;
    FOR_EACH_SHARE (share, lane, THREAD_FEATURES)
        send_name(share, &lane->name);
}

uint64_t evalsnoop_stack_id(struct share *share)
{
    struct evalsnoop_name *stack = &share->lane->stack;
    uint64_t id = EVALSNOOP_HASH_START;
    size_t size = 0;
    const void *frame = evalsnoop_adapter->current_frame();
    for (; frame && size + sizeof(struct evalsnoop_frame) <= sizeof stack->text;
         frame = evalsnoop_adapter->caller_of(frame)) {
        const void *code = evalsnoop_adapter->code_of(frame);
        struct known *function = code ? know(share, code, true) : NULL;
        if (!function)
            continue;
        struct evalsnoop_frame entry = {{(__u32)function->id, (__u32)(function->id >> 32)},
                                        evalsnoop_adapter->line_of(frame)};
        memcpy(stack->text + size, &entry, sizeof entry);
        size += sizeof entry;
        id = ((id ^ id >> 29) + function->id + entry.line) * GOLDEN_RATIO;
    }
    stack->cut = frame != NULL;
    stack->id = (id ^ (uint64_t)stack->cut << 1) | 1;
    stack->kind = EVALSNOOP_NAME_STACK;
    stack->name_size = (__u16)size;
    return evalsnoop_send_once(share, stack);
}

/* `subject` is "file:name". A pattern with a colon may leave out the folders before the file. */
static bool matches(const char *pattern, const char *subject, size_t file_size)
{
    if (!strchr(pattern, ':'))
        return fnmatch(pattern, subject + file_size + 1, FNM_NOESCAPE) == 0;
    for (size_t i = 0; i <= file_size; i++)
        if ((i == 0 || subject[i - 1] == '/') && fnmatch(pattern, subject + i, FNM_NOESCAPE) == 0)
            return true;
    return false;
}

/* Whether the tracer's patterns select this function. With no patterns, all are selected. */
static bool selects(const struct share *share, const struct evalsnoop_name *name)
{
    const char *pattern = share->slot.patterns;
    if (!*pattern)
        return true;
    char *subject = share->lane->subject;
    memcpy(subject, name->text + name->name_size, name->file_size);
    subject[name->file_size] = ':';
    memcpy(subject + name->file_size + 1, name->text, name->name_size);
    subject[name->file_size + 1 + name->name_size] = '\0';
    int saved = errno;
    while (*pattern && !matches(pattern, subject, name->file_size))
        pattern += strlen(pattern) + 1;
    errno = saved;
    return *pattern != '\0';
}

struct known *evalsnoop_meet(struct share *share, const void *address, bool is_code)
{
    struct known *known = (struct known *)table_add(&share->known, address);
    if (!known) {
        count_no_memory(share);
        return NULL;
    }
    struct evalsnoop_description description = {.line = 0};
    (is_code ? evalsnoop_adapter->describe_code : evalsnoop_adapter->describe_type)(address,
                                                                                    &description);
    struct evalsnoop_name *name = &share->lane->name;
    evalsnoop_compose(name, &description);
    if (share->features & EVALSNOOP_FEATURE_PROFILE)
        ((struct sampled_known *)known)->sampled = NULL;
    *known = (struct known){known->node, .id = name->id, .flags = (uint8_t)description.flags,
                            .stretch_floor =
                                description.flags & EVALSNOOP_EVENT_COROUTINE ? 0 : UINT16_MAX,
                            .selected = !is_code || selects(share, name)};
    if (known->selected || share->features & STACK_FEATURES)
        send_name(share, name);
    return known;
}

void evalsnoop_name_opcodes(struct share *share)
{
    struct evalsnoop_name *name = &share->lane->name;
    for (unsigned number = 0; number < EVALSNOOP_OPCODES; number++) {
        const struct evalsnoop_opcode *opcode = &evalsnoop_adapter->opcodes[number];
        if (!opcode->name)
            continue;
        const char *family = opcode->family ? opcode->family : opcode->name;
        evalsnoop_compose(
            name, &(struct evalsnoop_description){.name = {opcode->name, strlen(opcode->name), 0},
                                                  .file = {family, strlen(family), 0}});
        evalsnoop_control.opcode_ids[number] = name->id;
        evalsnoop_send_once(share, name);
    }
}
