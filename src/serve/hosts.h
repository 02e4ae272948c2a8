/* Which Host headers a server without a token answers. A web page can point a name of its own at
 * this machine, and its scripts may then read what is served under that name: DNS rebinding. */
#pragma once

#include <glib.h>

/* Whether this numeric IP address, without brackets, is one of the loopback interface. */
gboolean es_address_is_loopback(const char *address);

/* `header` may be NULL, as no browser leaves it. `allowed` are the names that the user added, or
 * NULL. A server on loopback is called localhost or by a loopback address; any other also by this
 * host's name, or by any address, since no page can rebind an address. */
gboolean es_host_is_ours(const char *header, gboolean is_loopback, const char *const *allowed);
