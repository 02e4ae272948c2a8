#include "stand_ins.h"

#include "evalsnoop/sites.h"

enum {
    MAX_STAND_INS = 48, /* the agent has about 25 on 3.11 */
};

static struct stand_in {
    uint64_t feature;
    void **slot, *original, *replacement;
} stand_ins[MAX_STAND_INS];
static unsigned count;

void stand_ins_add(uint64_t feature, void **slot, void *replacement)
{
    stand_ins[count++] = (struct stand_in){feature, slot, *slot, replacement};
}

/* A slot that other code has since taken is left to it. That code calls what it found there. */
void stand_ins_arm(uint64_t features)
{
    if (!(features & EVALSNOOP_FEATURE_SITES)) /* sites rely on hearing of each death of code */
        evalsnoop_allow_sites(false);
    for (const struct stand_in *one = stand_ins; one < stand_ins + count; one++) {
        bool is_wanted = features & one->feature;
        void *expected = is_wanted ? one->original : one->replacement;
        __atomic_compare_exchange_n(one->slot, &expected,
                                    is_wanted ? one->replacement : one->original, false,
                                    __ATOMIC_RELEASE, __ATOMIC_RELAXED);
    }
    evalsnoop_allow_sites(features & EVALSNOOP_FEATURE_SITES);
}
