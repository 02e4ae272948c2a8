/* A program that embeds CPython: linked in, or with LOAD_LATE from the library in $ENGINE. */
#include <dlfcn.h>
#include <stdlib.h>

int Py_BytesMain(int argc, char **argv);

int main(int argc, char **argv)
{
#ifdef LOAD_LATE
    void *engine = dlopen(getenv("ENGINE"), RTLD_NOW | RTLD_GLOBAL);
    return engine ? ((int (*)(int, char **))dlsym(engine, "Py_BytesMain"))(argc, argv) : 99;
#else
    return Py_BytesMain(argc, argv);
#endif
}
