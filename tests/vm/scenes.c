/* An "interpreter" with no bytecode, which acts out what is hard on a shadow stack.
 *
 *   scenes SCENE
 *
 * Time is only ever spent in a function named "spin", so a test can list every true stack. */
#include <evalsnoop/evalsnoop.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

EVALSNOOP_INTERPRETER("Scenes 1.0", EVALSNOOP_FEATURE_PROFILE | EVALSNOOP_FEATURE_CALLS);

/* Code is its name. Code whose name is empty is not shown. */
struct frame {
    const char *code;
    struct frame *caller;
};

static _Thread_local struct frame *running;
static _Thread_local const char *thread;
static uint64_t armed;
static pthread_mutex_t gil = PTHREAD_MUTEX_INITIALIZER;

static void arm(uint64_t features)
{
    __atomic_store_n(&armed, features, __ATOMIC_RELAXED);
}

static uint64_t armed_now(void)
{
    return __atomic_load_n(&armed, __ATOMIC_RELAXED);
}

static void describe_code(const void *code, struct evalsnoop_description *description)
{
    description->name = evalsnoop_string(code);
}

static const void *code_of(const void *frame)
{
    const char *code = ((const struct frame *)frame)->code;
    return *code ? code : NULL;
}

static const void *caller_of(const void *frame)
{
    return ((const struct frame *)frame)->caller;
}

static const void *current_frame(void)
{
    return running;
}

static struct evalsnoop_text thread_name(void)
{
    return evalsnoop_string(thread);
}

static void start(struct frame *frame, const char *code,
                  void (*report)(const void *frame, const void *code, const void *caller))
{
    *frame = (struct frame){code, running};
    running = frame;
    evalsnoop_notice(armed_now());
    if (armed_now() && *code)
        report(frame, code, frame->caller);
}

static void enter(struct frame *frame, const char *code)
{
    start(frame, code, evalsnoop_call);
}

static void leave(void)
{
    if (armed_now() && *running->code)
        evalsnoop_return(running, running->code);
    running = running->caller;
}

static long cpu_us(void)
{
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return now.tv_sec * 1000000 + now.tv_nsec / 1000;
}

static void spin(long us)
{
    struct frame frame;
    enter(&frame, "spin");
    for (long end = cpu_us() + us; cpu_us() < end;)
        evalsnoop_notice(armed_now());
    leave();
}

static void spin_in(const char *code, long us)
{
    struct frame frame;
    enter(&frame, code);
    spin(us);
    leave();
}

static void deep(void)
{
    static struct frame frames[3000];
    for (int depth = 1; depth <= 3000; depth++) {
        enter(&frames[depth - 1], depth == 3000 ? "deepest" : "descend");
        if (depth == 1022 || depth == 3000)
            spin(100000);
    }
    for (int depth = 0; depth < 3000; depth++)
        leave();
    spin(100000);
}

/* Two chains that take turns as fast as they can, in the same frames. */
static void alternate(void)
{
    static const char *const chains[2][3] = {{"a1", "a2", "a3"}, {"b1", "b2", "b3"}};
    struct frame frames[3];
    for (long end = cpu_us() + 400000; cpu_us() < end;) {
        for (int round = 0; round < 1000; round++) {
            for (int i = 0; i < 3; i++)
                enter(&frames[i], chains[round % 2][i]);
            for (int i = 0; i < 3; i++)
                leave();
        }
    }
}

static void reuse(void)
{
    char code[16];
    for (int i = 0; i < 20; i++) {
        snprintf(code, sizeof code, "made%d", i);
        spin_in(code, 20000);
        evalsnoop_forget(code);
    }
}

static void disorder(void)
{
    struct frame outer, jumped[2], hidden, generator;
    enter(&outer, "outer");
    start(&generator, "generator", evalsnoop_call);
    evalsnoop_yield(&generator);
    running = &outer;

    enter(&jumped[0], "jumped");
    enter(&jumped[1], "jumped");
    running = &outer; /* as longjmp() would */
    spin_in("after_jump", 50000);

    enter(&hidden, "");
    spin_in("behind_hidden", 50000);
    leave();

    enter(&jumped[0], "closer");
    evalsnoop_return(&generator, generator.code);
    evalsnoop_drop_frame(&generator);
    evalsnoop_drop_frame(NULL);
    spin(50000);
    running = &outer;
    leave();
    spin_in("after_all", 50000);
}

static void outside(void)
{
    struct frame frame;
    evalsnoop_leave();
    enter(&frame, "stray");
    spin(100000);
    evalsnoop_enter(&gil);
    spin(50000);
    leave();
}

/* Two threads take turns at resuming one generator. `lock` is the GIL, or NULL. */
static void *work(void *lock)
{
    static struct frame generator;
    static int started;
    thread = __atomic_fetch_add(&started, 1, __ATOMIC_SEQ_CST) ? "second" : "first";
    struct frame frame;
    for (int round = 0; round < 20; round++) {
        pthread_mutex_lock(&gil);
        evalsnoop_enter(lock);
        if (!round)
            enter(&frame, thread);
        start(&generator, "generator", evalsnoop_resume);
        spin(3000);
        evalsnoop_yield(&generator);
        running = &frame;
        if (!lock)
            pthread_mutex_unlock(&gil);
        spin(3000);
        if (round == 19)
            leave();
        evalsnoop_leave();
        if (lock)
            pthread_mutex_unlock(&gil);
    }
    return NULL;
}

static void run_threads(void *lock)
{
    pthread_t threads[2];
    evalsnoop_leave();
    for (int i = 0; i < 2; i++)
        pthread_create(&threads[i], NULL, work, lock);
    for (int i = 0; i < 2; i++)
        pthread_join(threads[i], NULL);
    evalsnoop_enter(&gil);
}

static void free_threads(void)
{
    run_threads(NULL);
}

static void locked_threads(void)
{
    run_threads(&gil);
}

/* The child is killed, and so sends nothing at its end. */
static void forked(void)
{
    pid_t child = fork();
    spin_in(child ? "parent" : "child", 100000);
    if (!child)
        raise(SIGKILL);
    waitpid(child, NULL, 0);
}

/* The sampler may find anything where a shadow stack should be. */
static void damaged(void)
{
    struct evalsnoop_shadow_view *view = (void *)(uintptr_t)evalsnoop_thread.sampled.shadows[0];
    struct evalsnoop_shadow_frame *top = (void *)(uintptr_t)view->top;
    struct {
        __u64 *word, value;
    } harms[] = {{&view->top, 0},
                 {&view->top, view->top + 1},
                 {&view->top, -16ULL},
                 {&view->unit, 0},
                 {&view->token, 1},
                 {&top->code, 8},
                 {&top->code, (uintptr_t)&top->frame}};
    for (size_t i = 0; i < sizeof harms / sizeof *harms; i++) {
        __u64 sound = *harms[i].word;
        *(volatile __u64 *)harms[i].word = harms[i].value;
        for (long end = cpu_us() + 30000; cpu_us() < end;)
            continue;
        *(volatile __u64 *)harms[i].word = sound;
    }
    spin(100000);
}

/* Says each time that it is armed or disarmed. It makes no call, so only a tick sees its frames. */
static void endless(void)
{
    struct frame frame;
    enter(&frame, "spin");
    for (uint64_t said = UINT64_MAX;; evalsnoop_notice(armed_now())) {
        if (said != armed_now()) {
            said = armed_now();
            puts(said ? "armed" : "idle");
            fflush(stdout);
        }
    }
}

int main(int count, char **arguments)
{
    static const struct {
        const char *name;
        void (*play)(void);
    } scenes[] = {
        {"deep", deep},         {"alternate", alternate},       {"reuse", reuse},
        {"disorder", disorder}, {"free_threads", free_threads}, {"locked_threads", locked_threads},
        {"forked", forked},     {"damaged", damaged},           {"endless", endless},
        {"outside", outside},
    };
    evalsnoop_start(&(struct evalsnoop_adapter){.arm = arm,
                                                .describe_code = describe_code,
                                                .code_of = code_of,
                                                .caller_of = caller_of,
                                                .current_frame = current_frame,
                                                .thread_name = thread_name});
    evalsnoop_enter(&gil);
    for (size_t i = 0; count == 2 && i < sizeof scenes / sizeof *scenes; i++) {
        if (strcmp(arguments[1], scenes[i].name) == 0) {
            struct frame frame;
            enter(&frame, "main");
            scenes[i].play();
            leave();
            return 0;
        }
    }
    return 2;
}
