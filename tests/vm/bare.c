/* An interpreter that offers every feature and calls every hook, with an adapter that is all NULL.
 * It is both C and C++. */
#include <evalsnoop/evalsnoop.h>

EVALSNOOP_INTERPRETER("Bare 1.0", ~0ULL);

static struct evalsnoop_adapter adapter;
static struct evalsnoop_description description;
static char lock, frame, code[2], type, object[32];

static void run(void)
{
    evalsnoop_notice(1);
    evalsnoop_call(&frame, code, NULL);
    evalsnoop_count_opcode(1);
    struct evalsnoop_step step = {&frame, code, code, code + 1, code, 1, 1};
    if (!evalsnoop_quick_step(code, code + 1, code, 1))
        evalsnoop_step(&step);
    evalsnoop_step_aside(1);
    evalsnoop_c_call(&frame, &description);
    evalsnoop_count_request(object, 1 << 20);
    evalsnoop_object_born(object, &type, sizeof object);
    evalsnoop_object_died(object, &type);
    evalsnoop_block_freed(object);
    evalsnoop_collection_begins();
    evalsnoop_collection_ends(0, 1);
    evalsnoop_yield(&frame);
    evalsnoop_resume(&frame, code, NULL);
    evalsnoop_raise(&frame, code, &type);
    evalsnoop_unwind(&frame, code);
    evalsnoop_drop_frame(&frame);
    evalsnoop_forget(code);
}

int main(void)
{
    evalsnoop_start(&adapter);
    for (int i = 0; i < 100; i++) {
        evalsnoop_wait(&lock);
        evalsnoop_enter(&lock);
        run();
        evalsnoop_leave();
    }
    evalsnoop_retire(&lock);
    return 0;
}
