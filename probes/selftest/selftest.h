/* What the program in selftest.c does, for `evalsnoop doctor` to check. */
#pragma once

#define EVALSNOOP_SELFTEST_SENT "sent" /* a function whose calls it sends itself */
#define EVALSNOOP_SELFTEST_HELD "held" /* one whose calls it still holds when it is killed */
#define EVALSNOOP_SELFTEST_CALLS 100   /* of each */
