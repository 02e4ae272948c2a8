#include "events.h"

#include <string.h>

void evalsnoop_add_text(struct share *share, struct evalsnoop_event event,
                        const struct evalsnoop_label *text)
{
    event.depth = text->size;
    for (event.line = 0; event.line < text->size; event.line += sizeof event.text) {
        size_t rest = text->size - event.line;
        memcpy(event.text, text->text + event.line,
               rest < sizeof event.text ? rest : sizeof event.text);
        add_event(share, &event);
    }
}
