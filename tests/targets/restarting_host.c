/* Loads the CPython in $ENGINE with its symbols kept to itself, and runs each argument in a new
 * life of the interpreter, on a new thread. */
#include <dlfcn.h>
#include <pthread.h>
#include <stdlib.h>

static void *engine;

static void *live_once(void *program)
{
    ((void (*)(void))dlsym(engine, "Py_Initialize"))();
    int failed = ((int (*)(const char *))dlsym(engine, "PyRun_SimpleString"))(program);
    ((void (*)(void))dlsym(engine, "Py_Finalize"))();
    return failed ? program : NULL;
}

int main(int argc, char **argv)
{
    void *failure = NULL;
    engine = dlopen(getenv("ENGINE"), RTLD_NOW | RTLD_LOCAL);
    for (int i = 1; engine && !failure && i < argc; i++) {
        pthread_t thread;
        pthread_create(&thread, NULL, live_once, argv[i]);
        pthread_join(thread, &failure);
    }
    return !engine || failure;
}
