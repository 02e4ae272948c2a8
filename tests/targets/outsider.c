/* Uses CPython's hooks for memory as an extension module would. It is called through ctypes. */
#include <stddef.h>
#include <stdint.h>

typedef int tracer(void *object, int event, void *data);

int PyTraceMalloc_Track(unsigned domain, uintptr_t block, size_t size);
int PyTraceMalloc_Untrack(unsigned domain, uintptr_t block);
__attribute__((weak)) int PyRefTracer_SetTracer(tracer *function, void *data);

static int events;

static int count_event(void *object, int event, void *data)
{
    (void)object, (void)event, (void)data;
    events++;
    return 0;
}

void *PyInit_outsider(void);
void declare(int number, int size);
void withdraw(int number);
int trace(int is_on);

/* The import gets far enough for the file to count as an extension module. */
void *PyInit_outsider(void)
{
    return NULL;
}

void declare(int number, int size)
{
    PyTraceMalloc_Track(1, 4096 * (uintptr_t)number, (size_t)size);
}

void withdraw(int number)
{
    PyTraceMalloc_Untrack(1, 4096 * (uintptr_t)number);
}

/* Returns how many events the tracer has seen. */
int trace(int is_on)
{
    PyRefTracer_SetTracer(is_on ? count_event : NULL, NULL);
    return events;
}
