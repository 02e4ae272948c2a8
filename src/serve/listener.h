/* The socket that `serve` listens on, and the token that guards it. */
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

char *es_token_read(const char *path, GError **error);

/* Whether the value of an Authorization header, which may be NULL, bears the token. */
gboolean es_token_is_borne(const char *token, const char *authorization);
