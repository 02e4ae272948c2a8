/* C code to put between two layers of Python. */
long c_leaf(long rounds);
long c_outer(long (*back)(void));

long c_leaf(long rounds)
{
    volatile long sum = 0;
    for (long i = 0; i < rounds; i++)
        sum += i; /* the hot line */
    return sum;
}

static __attribute__((noinline)) long c_inner(long (*back)(void))
{
    volatile char untouched[20000]; /* pages of the stack that are not resident */
    untouched[0] = 1;
    return back() + untouched[0]; /* the call back */
}

long c_outer(long (*back)(void))
{
    return c_inner(back) + 1;
}
