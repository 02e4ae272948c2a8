#include "serve/listener.h"

#include <arpa/inet.h>
#include <errno.h>
#include <fcntl.h>
#include <netdb.h>
#include <string.h>
#include <sys/socket.h>

#include "base/error.h"
#include "base/fd.h"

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

static gboolean describe(int fd, AddressInfo *info, EsListener *listener)
{
    char host[64], port[8];
    if (getsockname(fd, info->ai_addr, &info->ai_addrlen) != 0 ||
        getnameinfo(info->ai_addr, info->ai_addrlen, host, sizeof host, port, sizeof port,
                    NI_NUMERICHOST | NI_NUMERICSERV) != 0)
        return FALSE;
    g_snprintf(listener->address, sizeof listener->address,
               info->ai_family == AF_INET6 ? "[%s]:%s" : "%s:%s", host, port);
    return TRUE;
}

/* `address` is a numeric IP address, without brackets. */
static gboolean address_is_loopback(const char *address)
{
    struct in_addr four;
    struct in6_addr six;
    if (inet_pton(AF_INET, address, &four) == 1)
        return ntohl(four.s_addr) >> IN_CLASSA_NSHIFT == IN_LOOPBACKNET;
    return inet_pton(AF_INET6, address, &six) == 1 &&
           (IN6_IS_ADDR_LOOPBACK(&six) ||
            (IN6_IS_ADDR_V4MAPPED(&six) && six.s6_addr[12] == IN_LOOPBACKNET));
}

static gboolean is_loopback(const AddressInfo *info)
{
    char host[64];
    return getnameinfo(info->ai_addr, info->ai_addrlen, host, sizeof host, NULL, 0,
                       NI_NUMERICHOST) == 0 &&
           address_is_loopback(host);
}

gboolean es_listen(const char *address, gboolean may_be_wide, EsListener *listener, GError **error)
{
    g_autoptr(AddressInfo) info = parse(address);
    if (!info)
        return es_misuse(error, "write an address and a port, as in 127.0.0.1:9464 or [::1]:9464",
                         "--listen cannot be '%s'", address);
    listener->is_loopback = is_loopback(info);
    if (!listener->is_loopback && !may_be_wide)
        return es_misuse(error, "add --token-file FILE; or --no-token, if that is what you mean",
                         "anyone who can reach %s could read the names in your code", address);
    g_auto(EsFd) fd = socket(info->ai_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (fd < 0 || setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int)) != 0 ||
        bind(fd, info->ai_addr, info->ai_addrlen) != 0 || listen(fd, SOMAXCONN) != 0 ||
        !describe(fd, info, listener))
        return es_fail(error, "give --listen a free port, on an address of this host",
                       "cannot listen on %s: %s", address, g_strerror(errno));
    listener->fd = g_steal_fd(&fd);
    return TRUE;
}

/* The name in a Host header, or NULL if it is malformed. The port is ignored, because a tunnel or a
 * container's port mapping changes it. */
static char *name_in(const char *header)
{
    gboolean bracketed = header[0] == '[';
    gsize length = strcspn(header + bracketed, bracketed ? "]" : ":");
    const char *rest = header + bracketed + length;
    if (bracketed && *rest++ != ']')
        return NULL;
    if (*rest && (*rest != ':' || rest[1 + strspn(rest + 1, "0123456789")]))
        return NULL;
    return g_strndup(header + bracketed, length);
}

gboolean es_host_is_ours(const EsListener *listener, const char *header, const char *const *allowed)
{
    if (!header)
        return TRUE;
    g_autofree char *name = name_in(header);
    if (!name)
        return FALSE;
    for (; allowed && *allowed; allowed++)
        if (g_ascii_strcasecmp(name, *allowed) == 0)
            return TRUE;
    if (g_ascii_strcasecmp(name, "localhost") == 0 || address_is_loopback(name))
        return TRUE;
    return !listener->is_loopback &&
           (g_hostname_is_ip_address(name) || g_ascii_strcasecmp(name, g_get_host_name()) == 0);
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

gboolean es_token_matches(const char *token, const char *authorization)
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
