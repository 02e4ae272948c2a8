/* The tables that dispatch.h describes. This is included at the top of _PyEval_EvalFrameDefault(),
 * after CPython's own dispatch table. */

#if !USE_COMPUTED_GOTOS
#error "evalsnoop's probes need computed gotos: build without --without-computed-gotos"
#endif

#define EVALSNOOP_HANDLER(number, name, family) [number] = &&TARGET_##name,
#define EVALSNOOP_STEPPING(number, name, family) [number] = &&evalsnoop_step_##name,
#define EVALSNOOP_SITE(number, name, family) [number] = &&evalsnoop_site_##name,
#define EVALSNOOP_COUNTING(number, name, family) [number] = &&evalsnoop_count_##name,
#define EVALSNOOP_CALLING(name, role) [name] = &&evalsnoop_call_##name,

static void *const evalsnoop_handlers[EVALSNOOP_OPCODES] = {
    EVALSNOOP_EACH_OPCODE(EVALSNOOP_HANDLER)};
static void *const evalsnoop_stepping[EVALSNOOP_OPCODES] = {
    EVALSNOOP_EACH_OPCODE(EVALSNOOP_STEPPING)};
static void *const evalsnoop_sites[EVALSNOOP_OPCODES] = {EVALSNOOP_EACH_OPCODE(EVALSNOOP_SITE)};
static void *const evalsnoop_counting[EVALSNOOP_OPCODES] = {
    EVALSNOOP_EACH_OPCODE(EVALSNOOP_COUNTING)};
static void *const evalsnoop_calling[EVALSNOOP_OPCODES] = {
    EVALSNOOP_EACH_FRAME_OPCODE(EVALSNOOP_CALLING)};
static void *evalsnoop_again[EVALSNOOP_OPCODES] = {EVALSNOOP_EACH_OPCODE(EVALSNOOP_HANDLER)};
static void *evalsnoop_after_stepping[EVALSNOOP_OPCODES];
static void *evalsnoop_after_site[EVALSNOOP_OPCODES];
static void *evalsnoop_after_again[EVALSNOOP_OPCODES];
static void *evalsnoop_after_counting[EVALSNOOP_OPCODES];

static struct evalsnoop_dispatch evalsnoop_tables
    __attribute__((section("evalsnoop_dispatch"), used)) = {
        .live = opcode_targets,
        .after_stepping = evalsnoop_after_stepping,
        .after_site = evalsnoop_after_site,
        .after_counting = evalsnoop_after_counting,
        .again = evalsnoop_again,
        .after_again = evalsnoop_after_again,
        .site_again = &&evalsnoop_site_again,
        .handlers = evalsnoop_handlers,
        .stepping = evalsnoop_stepping,
        .sites = evalsnoop_sites,
        .counting = evalsnoop_counting,
        .calling = evalsnoop_calling,
};
