/* The socket that `serve` listens on, and the checks of who may use it. */
#pragma once

#include <glib.h>

typedef struct {
    int fd;
    char address[80]; /* HOST:PORT, with the port that was chosen for 0 */
    gboolean is_loopback;
} EsListener;

/* `address` is HOST:PORT, where HOST is numeric, "localhost", or empty for all addresses.
 * Unless `may_be_wide`, an address beyond loopback is refused before anything listens on it. */
gboolean es_listen(const char *address, gboolean may_be_wide, EsListener *listener, GError **error);

/* Whether a server without a token answers to this Host header. A web page can point a name of its
 * own at this machine, and then read what is served under that name: DNS rebinding.
 *
 * A server on loopback answers to localhost and to loopback addresses; any other also to this
 * host's name and to any address, since no page can rebind an address. `allowed` are further names,
 * or NULL. A NULL `header` passes, since browsers always send one. */
gboolean es_host_is_ours(const EsListener *listener, const char *header,
                         const char *const *allowed);

char *es_token_read(const char *path, GError **error);

/* Whether the value of an Authorization header, which may be NULL, carries the token. */
gboolean es_token_matches(const char *token, const char *authorization);
