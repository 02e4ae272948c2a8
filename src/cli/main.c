#include <errno.h>
#include <stdio.h>

#include "base/error.h"
#include "base/memory.h"
#include "cli/dispatch.h"
#include "export/destination.h"

int main(int argc, char **argv)
{
    es_handle_out_of_memory();
    g_autoptr(GError) error = NULL;
    int status = es_dispatch(argv + (argc > 0), FALSE, &error);
    /* Reports check their own stream. This is for `list`, `doctor` and the help. */
    if (status == 0 && (fflush(stdout) != 0 || ferror(stdout)))
        es_destination_fail(ES_STANDARD_OUTPUT, errno, "send it to a place that can take it",
                            &error);
    if (!error)
        return status;
    es_say_error("", error);
    return error->domain == ES_ERROR ? error->code : ES_ERROR_FAILED;
}
