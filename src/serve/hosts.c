#include "serve/hosts.h"

#include <arpa/inet.h>
#include <string.h>

gboolean es_address_is_loopback(const char *address)
{
    struct in_addr four;
    struct in6_addr six;
    if (inet_pton(AF_INET, address, &four) == 1)
        return ntohl(four.s_addr) >> IN_CLASSA_NSHIFT == IN_LOOPBACKNET;
    return inet_pton(AF_INET6, address, &six) == 1 &&
           (IN6_IS_ADDR_LOOPBACK(&six) ||
            (IN6_IS_ADDR_V4MAPPED(&six) && six.s6_addr[12] == IN_LOOPBACKNET));
}

/* The port is left out: a tunnel or a container's port mapping changes it. NULL if malformed. */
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

gboolean es_host_is_ours(const char *header, gboolean is_loopback, const char *const *allowed)
{
    if (!header)
        return TRUE;
    g_autofree char *name = name_in(header);
    if (!name)
        return FALSE;
    for (; allowed && *allowed; allowed++)
        if (g_ascii_strcasecmp(name, *allowed) == 0)
            return TRUE;
    if (g_ascii_strcasecmp(name, "localhost") == 0 || es_address_is_loopback(name))
        return TRUE;
    return !is_loopback &&
           (g_hostname_is_ip_address(name) || g_ascii_strcasecmp(name, g_get_host_name()) == 0);
}
