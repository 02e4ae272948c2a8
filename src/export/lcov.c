#include "base/text.h"
#include "export/coverage.h"
#include "export/writers.h"

void es_write_lcov(const EsRecording *recording, const EsView *view, FILE *out)
{
    g_auto(EsCoverage) coverage = es_coverage_of(recording);
    for (guint f = 0; f < coverage.files->len; f++) {
        const EsCoveredFile *file = &g_array_index(coverage.files, EsCoveredFile, f);
        /* genhtml gives up at a file that it cannot read, such as "<string>". */
        if (file->path[0] != '/')
            continue;
        g_autofree char *path = es_text_printable(file->path);
        fprintf(out, "TN:\nSF:%s\n", path);
        for (guint i = 0; i < file->lines; i++)
            fprintf(out, "DA:%" G_GUINT64_FORMAT ",%" G_GUINT64_FORMAT "\n",
                    file->rows[i][ES_LINE_NUMBER].number, file->rows[i][ES_LINE_COUNT].number);
        fprintf(out, "LF:%u\nLH:%u\nend_of_record\n", file->lines, file->hit);
    }
}
