#include "layout.h"

struct layout layout;
struct cpython cpython;

static const struct layout layouts[] = {
#include "layouts.inc"
};

bool layout_choose(unsigned minor, bool is_free_threaded)
{
    for (size_t i = 0; i < sizeof layouts / sizeof *layouts; i++)
        if (layouts[i].minor == minor && layouts[i].is_free_threaded == is_free_threaded)
            layout = layouts[i];
    return layout.minor != 0;
}
