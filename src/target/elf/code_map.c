#include "target/elf/code_map.h"

#include <stdlib.h>
#include <string.h>

#include "base/fd.h"
#include "base/pool.h"
#include "base/units.h"
#include "target/elf/elf_file.h"
#include "target/elf/perf_map.h"

typedef struct {
    guint64 start, end, offset, inode;
    guint64 bias;
    EsBinary *binary; /* NULL if it is no ELF file, or cannot be opened */
    const char *image;
} Region;

struct EsCodeMap {
    guint pid;
    EsStillThere still_there;
    void *context;
    GArray *regions; /* in rising order */
    guint64 read_ns;
    EsPerfMap *perf_map;
};

static void region_clear(gpointer region)
{
    g_clear_pointer(&((Region *)region)->binary, es_binary_unref);
}

static GArray *new_regions(void)
{
    GArray *regions = g_array_new(FALSE, FALSE, sizeof(Region));
    g_array_set_clear_func(regions, region_clear);
    return regions;
}

EsCodeMap *es_code_map_new(guint pid, EsStillThere still_there, void *context)
{
    return g_memdup2(&(EsCodeMap){pid, still_there, context, new_regions()}, sizeof(EsCodeMap));
}

void es_code_map_free(EsCodeMap *map)
{
    g_array_unref(map->regions);
    g_clear_pointer(&map->perf_map, es_perf_map_free);
    g_free(map);
}

static int compare_to_region(const void *key, const void *element)
{
    guint64 address = *(const guint64 *)key;
    const Region *region = element;
    return address < region->start ? -1 : address >= region->end;
}

static const Region *region_at(const EsCodeRegions *regions, guint64 address)
{
    guint size = regions->len;
    return size ? bsearch(&address, regions->data, size, sizeof(Region), compare_to_region) : NULL;
}

/* Files are opened at once, because that is possible only while the process lives. */
static Region open_region(const EsCodeMap *map, const EsMapping *mapping)
{
    Region region = {mapping->start, mapping->end, mapping->offset, mapping->inode};
    const Region *old = region_at(map->regions, mapping->start);
    if (old && old->binary && memcmp(old, &region, offsetof(Region, bias)) == 0) {
        es_binary_ref(old->binary);
        return *old;
    }
    if (strcmp(mapping->path, "[vdso]") == 0) {
        region.binary = es_binary_open_vdso(mapping->end - mapping->start);
    } else if (mapping->inode) {
        g_auto(EsFd) fd = es_proc_open_mapped(map->pid, mapping);
        region.binary = fd < 0 ? NULL : es_binary_open(fd, map->pid);
    }
    if (region.binary && !es_elf_bias(es_binary_segments(region.binary), mapping, &region.bias))
        region_clear(&region);
    /* Generated code can be backed by a file too, but by one that has no name any more. */
    if (region.binary || (mapping->inode && !g_str_has_suffix(mapping->path, " (deleted)")))
        region.image = es_intern_for_ever(mapping->path, strlen(mapping->path));
    return region;
}

static void open_perf_map(EsCodeMap *map)
{
    if (!map->perf_map && map->still_there(map->context))
        map->perf_map = es_perf_map_open(map->pid);
}

static void read_regions(EsCodeMap *map)
{
    g_autoptr(GArray) mappings = es_proc_mappings(map->pid, NULL);
    g_autoptr(GArray) regions = new_regions();
    gboolean has_generated = FALSE;
    for (guint i = 0; mappings && i < mappings->len; i++) {
        const EsMapping *mapping = &g_array_index(mappings, EsMapping, i);
        if (mapping->executable) {
            Region region = open_region(map, mapping);
            g_array_append_val(regions, region);
            has_generated |= !region.image;
        }
    }
    if (regions->len && map->still_there(map->context)) {
        g_array_unref(map->regions);
        map->regions = g_steal_pointer(&regions);
    }
    if (has_generated)
        open_perf_map(map);
    map->read_ns = es_now_ns();
}

gboolean es_code_map_refresh(EsCodeMap *map, guint64 address)
{
    /* Even a known address is checked now and then, as another library may be mapped there now. */
    guint64 max_age_ns = region_at(map->regions, address) ? ES_SECOND : ES_MILLISECOND;
    if (!map->read_ns || es_now_ns() - map->read_ns >= max_age_ns)
        read_regions(map);
    return region_at(map->regions, address) != NULL;
}

EsCodeRegions *es_code_map_regions(const EsCodeMap *map)
{
    return g_array_ref(map->regions);
}

gboolean es_code_regions_contain(const EsCodeRegions *regions, guint64 address)
{
    return region_at(regions, address) != NULL;
}

gboolean es_code_regions_find(const EsCodeRegions *regions, guint64 address, EsCodeAt *found)
{
    const Region *region = region_at(regions, address);
    if (!region)
        return FALSE;
    *found = (EsCodeAt){{address, .file = ""}, region->image};
    if (region->binary)
        found->location = *es_binary_locate(region->binary, address - region->bias);
    return TRUE;
}

static const char *intern(const char *text)
{
    return es_intern_for_ever(text, strnlen(text, PATH_MAX));
}

void es_code_map_name(EsCodeMap *map, EsCodeAt *found)
{
    EsLocation *location = &found->location;
    location->file = *location->file ? intern(location->file) : es_intern("");
    if (location->symbol) {
        location->symbol = intern(location->symbol);
    } else if (!found->image) {
        open_perf_map(map);
        location->symbol =
            map->perf_map ? es_perf_map_find(map->perf_map, location->address) : NULL;
    }
}
