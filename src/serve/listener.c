#include "serve/listener.h"

#include <errno.h>
#include <fcntl.h>
#include <netdb.h>
#include <string.h>
#include <sys/socket.h>

#include "base/error.h"
#include "base/fd.h"
#include "serve/hosts.h"

enum {
    LONGEST_TOKEN = 1024,
};

typedef struct addrinfo AddressInfo;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(AddressInfo, freeaddrinfo)

static AddressInfo *parse(const char *address)
{
    const char *colon = strrchr(address, ':');
    if (!colon || !g_ascii_string_to_unsigned(colon + 1, 10, 0, G_MAXUINT16, NULL, NULL))
        return NULL;
    gboolean bracketed = address[0] == '[' && colon[-1] == ']';
    g_autofree char *written = g_strndup(address + bracketed, colon - address - 2 * bracketed);
    const char *host = written;
    if (!*host || strcmp(host, "localhost") == 0)
        host = *host ? "127.0.0.1" : "0.0.0.0";
    AddressInfo *found, wanted = {.ai_flags = AI_NUMERICHOST | AI_NUMERICSERV,
                                  .ai_family = bracketed ? AF_INET6 : AF_INET,
                                  .ai_socktype = SOCK_STREAM};
    return getaddrinfo(host, colon + 1, &wanted, &found) == 0 ? found : NULL;
}

static gboolean describe(int fd, AddressInfo *place, EsListener *listener)
{
    char host[64], port[8];
    if (getsockname(fd, place->ai_addr, &place->ai_addrlen) != 0 ||
        getnameinfo(place->ai_addr, place->ai_addrlen, host, sizeof host, port, sizeof port,
                    NI_NUMERICHOST | NI_NUMERICSERV) != 0)
        return FALSE;
    g_snprintf(listener->address, sizeof listener->address,
               place->ai_family == AF_INET6 ? "[%s]:%s" : "%s:%s", host, port);
    return TRUE;
}

static gboolean is_loopback(const AddressInfo *place)
{
    char host[64];
    return getnameinfo(place->ai_addr, place->ai_addrlen, host, sizeof host, NULL, 0,
                       NI_NUMERICHOST) == 0 &&
           es_address_is_loopback(host);
}

gboolean es_listen(const char *address, gboolean may_be_wide, EsListener *listener, GError **error)
{
    g_autoptr(AddressInfo) place = parse(address);
    if (!place)
        return es_misuse(error, "write an address and a port, as in 127.0.0.1:9464 or [::1]:9464",
                         "--listen cannot be '%s'", address);
    listener->is_loopback = is_loopback(place);
    if (!listener->is_loopback && !may_be_wide)
        return es_misuse(error, "add --token-file FILE; or --no-token, if that is what you mean",
                         "anyone who can reach %s could read the names in your code", address);
    g_auto(EsFd) fd = socket(place->ai_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (fd < 0 || setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int)) != 0 ||
        bind(fd, place->ai_addr, place->ai_addrlen) != 0 || listen(fd, SOMAXCONN) != 0 ||
        !describe(fd, place, listener))
        return es_fail(error, "give --listen a free port, on an address of this host",
                       "cannot listen on %s: %s", address, g_strerror(errno));
    listener->fd = g_steal_fd(&fd);
    return TRUE;
}

char *es_token_read(const char *path, GError **error)
{
    const char *hint = "put one word of up to 1,024 ASCII characters in it, as "
                       "`openssl rand -hex 32` prints";
    char text[LONGEST_TOKEN + 4];
    g_auto(EsFd) fd = open(path, O_RDONLY | O_CLOEXEC);
    gssize size = fd < 0 ? -1 : read(fd, text, sizeof text - 1);
    if (size < 0) {
        es_set_error(error, ES_ERROR_FAILED, hint, "cannot read %s: %s", path, g_strerror(errno));
        return NULL;
    }
    gssize length = 0;
    while (length < size && g_ascii_isgraph(text[length]))
        length++;
    text[size] = '\0';
    if (length && length <= LONGEST_TOKEN &&
        length + (gssize)strspn(text + length, " \t\r\n") == size)
        return g_strndup(text, length);
    es_set_error(error, ES_ERROR_FAILED, hint, "%s does not hold a token", path);
    return NULL;
}

gboolean es_token_is_borne(const char *token, const char *authorization)
{
    static const char scheme[] = "Bearer ";
    if (!authorization || g_ascii_strncasecmp(authorization, scheme, strlen(scheme)) != 0)
        return FALSE;
    /* Digests are compared, so the time that it takes tells nothing about the token. */
    g_autofree char *ours = g_compute_checksum_for_string(G_CHECKSUM_SHA256, token, -1);
    g_autofree char *theirs =
        g_compute_checksum_for_string(G_CHECKSUM_SHA256, authorization + strlen(scheme), -1);
    return strcmp(ours, theirs) == 0;
}
