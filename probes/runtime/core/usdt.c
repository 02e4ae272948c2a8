/* The USDT probes that tracers attach to.
 *
 * A hit costs about a microsecond, so all data goes through one probe, evalsnoop:message, in
 * batches. The other probes, the leases, are never hit. They exist for their semaphores, which the
 * kernel raises while a tracer is attached and lowers when it ends, however it ends. A semaphore
 * cannot tell tracers apart, so each tracer takes a lease of its own. */

#include "usdt.h"

#define _SDT_HAS_SEMAPHORES 1
#define STAP_SDT_ARG_CONSTRAINT r
#include <sys/sdt.h>

// clang-format off
#define LEASES(X) \
    X(0) X(1) X(2) X(3) X(4) X(5) X(6) X(7) X(8) X(9) X(10) X(11) X(12) X(13) X(14) X(15) X(16) \
    X(17) X(18) X(19) X(20) X(21) X(22) X(23) X(24) X(25) X(26) X(27) X(28) X(29) X(30) X(31)
// clang-format on

#define DEFINE_LEASE(number) EVALSNOOP_SEMAPHORE(evalsnoop, lease##number);
#define PUBLISH_LEASE(number) \
    evalsnoop_control.semaphores[number] = ADDRESS(&evalsnoop_lease##number##_semaphore);
#define LEASE_SITE(number) STAP_PROBE(evalsnoop, lease##number);

EVALSNOOP_SEMAPHORE(evalsnoop, message);
LEASES(DEFINE_LEASE)

EVALSNOOP_PROBE_SITE void evalsnoop_send(const struct evalsnoop_message *message)
{
    /* BPF expects the address in this register, and reads the message behind the compiler's
     * back. */
    register const void *argument __asm__(EVALSNOOP_FIRST_ARGUMENT) = message;
    __asm__ volatile("" : "+r"(argument) : : "memory");
    STAP_PROBE1(evalsnoop, message, argument);
    __asm__ volatile("" : : : "memory");
}

static EVALSNOOP_PROBE_SITE void lease_sites(void)
{
    LEASES(LEASE_SITE)
}

void evalsnoop_publish_leases(void)
{
    LEASES(PUBLISH_LEASE)
    /* This is never true, but it keeps the linker from discarding the probes. */
    if (!*(volatile const __u32 *)&evalsnoop_control.abi)
        lease_sites();
}
