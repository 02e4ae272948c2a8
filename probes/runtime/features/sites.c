/* Naming an instruction that runs for the first time, and giving it a site. core/site_table.c does
 * the counting from then on. */
#include "../core/adapter.h"
#include "../core/batch.h"
#include "../core/names.h"
#include "../core/site_table.h"
#include "source_files.h"

static void send_to_audience(struct evalsnoop_lane *lane, uint8_t audience,
                             const struct evalsnoop_name *name)
{
    FOR_EACH_SHARE (share, lane, EVALSNOOP_FEATURE_SITES)
        if (audience >> slot_of(share) & 1)
            evalsnoop_send_once(share, name);
}

/* The interpreter's own instructions are in no function, so no pattern selects them. */
static uint8_t audience_of(struct evalsnoop_lane *lane, const void *code)
{
    uint8_t audience = 0;
    FOR_EACH_SHARE (share, lane, EVALSNOOP_FEATURE_SITES) {
        const struct known *function = code ? know(share, code, true) : NULL;
        if (code ? function && function->selected : !*share->slot.patterns)
            audience |= 1 << slot_of(share);
    }
    return audience;
}

/* Returns an id for this version of the function, and sends the two names that it stands for. */
static uint64_t name_code(struct evalsnoop_lane *lane, const void *code, uint8_t audience)
{
    struct evalsnoop_name *function = &lane->stack, *file = &lane->name;
    struct evalsnoop_description description = {.line = 0};
    if (code) {
        evalsnoop_name_file(lane, code);
        evalsnoop_adapter->describe_code(code, &description);
    } else {
        evalsnoop_compose(file, &description);
        description.name = evalsnoop_string("<interpreter>");
    }
    evalsnoop_compose(function, &description);
    function->id = evalsnoop_hash(function->id, &file->id, sizeof file->id);
    file->id = function->id + 1;
    send_to_audience(lane, audience, function);
    send_to_audience(lane, audience, file);
    return function->id;
}

static struct site_code *meet_code(struct evalsnoop_lane *lane,
                                   const struct evalsnoop_instruction *instruction)
{
    const void *code = instruction->code;
    struct site_code model = {.audience = audience_of(lane, code)};
    /* Only as a module begins is the version of its file certain. */
    if (code && !instruction->unit)
        lane->files.is_loading = evalsnoop_note_module(lane, code);
    if (model.audience)
        model.id = name_code(lane, code, model.audience);
    lane->files.is_loading = false;
    if (model.audience && code) {
        model.units =
            evalsnoop_arena_take(&lane->sites.units, instruction->units * sizeof *model.units);
        if (!model.units)
            return NULL;
        instruction->decode(code, model.units, instruction->units);
    }
    return evalsnoop_sites_add_code(lane, code, &model);
}

static struct evalsnoop_key name_instruction(struct evalsnoop_lane *lane,
                                             const struct site_code *code, uint8_t number,
                                             const struct evalsnoop_instruction *instruction)
{
    const struct evalsnoop_opcode *opcode = &evalsnoop_adapter->opcodes[number];
    struct evalsnoop_unit unit =
        code->units ? code->units[instruction->unit] : (struct evalsnoop_unit){0, 0};
    struct evalsnoop_label words = {.size = 0};
    evalsnoop_label_add(&words, evalsnoop_string(opcode->family));
    evalsnoop_label_add(&words, evalsnoop_string(" "));
    if (instruction->code)
        instruction->describe_argument(instruction->code, number, unit.argument, &words);
    evalsnoop_compose(&lane->name,
                      &(struct evalsnoop_description){.name = evalsnoop_string(opcode->name),
                                                      .file = {words.text, words.size, 0},
                                                      .line = (uint32_t)(instruction->unit >> 16)});
    send_to_audience(lane, code->audience, &lane->name);
    uint32_t tag = EVALSNOOP_KIND_SITE | (instruction->is_general ? EVALSNOOP_TAG_GENERAL : 0) |
                   (uint32_t)instruction->unit << EVALSNOOP_TAG_DETAIL_SHIFT;
    return (struct evalsnoop_key){lane->name.id, code->id, tag, unit.line};
}

static bool make_room(struct evalsnoop_lane *lane)
{
    if (evalsnoop_sites_are_full(lane)) {
        evalsnoop_flush(lane);
        begin_moving(lane);
        evalsnoop_sites_release(lane);
        end_moving(lane);
    }
    return evalsnoop_sites_reserve(lane);
}

void evalsnoop_count_new_site(const struct evalsnoop_dispatched *dispatched,
                              const struct evalsnoop_instruction *instruction)
{
    struct evalsnoop_lane *lane = evalsnoop_thread.lane;
    if (!lane || !evalsnoop_sites_are_allowed())
        return;
    struct site_code *code = NULL;
    if (make_room(lane) && !(code = evalsnoop_sites_find_code(lane, instruction->code)))
        code = meet_code(lane, instruction);
    if (!code) {
        FOR_EACH_SHARE (share, lane, EVALSNOOP_FEATURE_SITES)
            count_no_memory(share);
        return;
    }
    struct evalsnoop_key key = {.id = 0};
    if (code->audience)
        key = name_instruction(lane, code, dispatched->opcode, instruction);
    evalsnoop_sites_add(lane, code, dispatched, key);
}
