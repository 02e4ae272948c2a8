#include "sources/sampler/peek.h"

#include <bpf/bpf.h>
#include <string.h>

#include "base/fd.h"
#include "bpf/peek.h"
#include "session/bpf.h"

#include "peek.skel.h"

static struct peek_bpf *bpf; /* all samplers share it, and it stays loaded */

int es_peek_open(guint pid)
{
    static gboolean was_tried;
    if (!was_tried)
        bpf = peek_bpf__open_and_load();
    was_tried = TRUE;
    return bpf ? es_bpf_iterator(bpf->progs.peek, &(union bpf_iter_link_info){.task.pid = pid})
               : -1;
}

gboolean es_peek_read(int memory, guint64 address, void *into, gsize size)
{
    for (gsize done = 0; done < size; done += ES_PEEK_BYTES) {
        gsize piece = MIN(size - done, ES_PEEK_BYTES);
        bpf->bss->address = address + done;
        bpf->bss->size = piece;
        g_auto(EsFd) run = bpf_iter_create(memory);
        guint8 copied;
        if (run < 0 || read(run, &copied, sizeof copied) != sizeof copied || !copied)
            return FALSE;
        memcpy((guint8 *)into + done, bpf->bss->bytes, piece);
    }
    return TRUE;
}
