#include "target/elf/perf_map.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "target/elf/symbols.h"
#include "target/process/access.h"
#include "target/process/proc.h"

enum {
    CHUNK_BYTES = 16384,
    MAX_FILE_BYTES = 256 << 20,
};

struct EsPerfMap {
    int fd;
    off_t taken; /* how much of the file is in `symbols` */
    EsSymbols *symbols;
};

EsPerfMap *es_perf_map_new(int fd)
{
    return g_memdup2(&(EsPerfMap){fd, 0, es_symbols_new()}, sizeof(EsPerfMap));
}

EsPerfMap *es_perf_map_open(guint pid)
{
    g_autofree char *path = g_strdup_printf("/tmp/perf-%u.map", es_proc_inner_pid(pid));
    g_auto(EsViewpoint) viewpoint = es_viewpoint_of(pid);
    int fd = es_open_written(&viewpoint, path); /* anybody can put a file in /tmp */
    return fd < 0 ? NULL : es_perf_map_new(fd);
}

void es_perf_map_free(EsPerfMap *map)
{
    close(map->fd);
    es_symbols_free(map->symbols);
    g_free(map);
}

/* A line is "START SIZE NAME", with both numbers in hexadecimal. */
static void take_line(EsPerfMap *map, char *line)
{
    guint64 start = strtoull(line, &line, 16);
    guint64 size = strtoull(line, &line, 16);
    if (*line == ' ')
        es_symbols_add(map->symbols, start, size, line + 1);
}

/* A last line with no end is still being written, and is left for the next time. */
static void take_new_lines(EsPerfMap *map)
{
    char chunk[CHUNK_BYTES];
    while (map->taken < MAX_FILE_BYTES) {
        gssize size = pread(map->fd, chunk, sizeof chunk, map->taken);
        char *line = chunk;
        for (char *end; size > 0 && (end = memchr(line, '\n', chunk + size - line));
             line = end + 1) {
            *end = '\0';
            take_line(map, line);
        }
        if (line == chunk && size < CHUNK_BYTES)
            return;
        map->taken += line == chunk ? size : line - chunk;
    }
}

const char *es_perf_map_find(EsPerfMap *map, guint64 address)
{
    take_new_lines(map);
    return es_symbols_find(map->symbols, address);
}
