/* `serve` speaks no TLS, but a distribution's libmicrohttpd can, and so mentions GnuTLS. That would
 * bring in eight more libraries, one of which has no static form. Unless TLS is asked for, it only
 * starts and stops GnuTLS. mk/static.mk points all the other names at es_no_tls(). */
#include <glib.h>

int gnutls_global_init(void)
{
    return 0;
}

void gnutls_global_deinit(void)
{
}

void es_no_tls(void)
{
    g_error("this build has no TLS");
}
