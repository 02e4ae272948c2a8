// Two busy functions whose names a stripped library does not keep, under an overloaded one whose
// mangled name it does.
static volatile long sink;

static __attribute__((noinline)) void first(long rounds)
{
    for (long i = 0; i < rounds; i++)
        sink = sink + i;
}

static __attribute__((noinline)) void second(long rounds)
{
    for (long i = 0; i < rounds; i++)
        sink = sink ^ i;
}

namespace shop {
template <typename Number> void tally(Number rounds)
{
    first(rounds);
    second(rounds);
    sink = 0;
}
template void tally<long>(long);
} // namespace shop
