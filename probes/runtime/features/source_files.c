/* Which version of a source file the counted lines belong to.
 *
 * An interpreter keeps no source, and the file may be replaced at any time after it was read. So as
 * a module begins to run, its file gets a stamp: a hash of its inode, size and time of change. The
 * loader shows a file's text only if it still has that stamp. For code that was loaded before
 * tracing began, the file can be trusted only if it has not changed since the interpreter started.
 * If its name is relative, the working folder must not have changed either. */
#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#include "source_files.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>

#include "../core/adapter.h"
#include "../core/names.h"

struct file {
    struct node node; /* keyed by a hash of the file's name, as the code has it */
    const struct evalsnoop_name *name;
    bool is_sole; /* no code from another version of the file can be running */
};

static struct timespec started;
static struct stat first_folder;

void evalsnoop_files_start(void)
{
    clock_gettime(CLOCK_REALTIME, &started);
    stat(".", &first_folder);
}

void evalsnoop_files_backdate(uint64_t ns, bool may_have_changed_folder)
{
    const uint64_t second = 1000 * MILLISECOND;
    uint64_t then = minus((uint64_t)started.tv_sec * second + (uint64_t)started.tv_nsec, ns);
    started = (struct timespec){(time_t)(then / second), (long)(then % second)};
    if (may_have_changed_folder)
        first_folder.st_ino = 0;
}

void evalsnoop_files_release(struct evalsnoop_lane *lane)
{
    evalsnoop_table_release(&lane->files.by_name);
    evalsnoop_arena_release(&lane->files.arena);
}

static bool is_newer_than_start(const struct stat *file)
{
    return file->st_ctim.tv_sec != started.tv_sec ? file->st_ctim.tv_sec > started.tv_sec
                                                  : file->st_ctim.tv_nsec > started.tv_nsec;
}

/* Whether a symbolic link on the path is newer than the interpreter. A deploy may point a link such
 * as "current" at other files, which are old themselves. */
static bool has_new_link(char *path)
{
    bool found = false;
    for (char *end = path; *end && !found;) {
        end = strchrnul(end + 1, '/');
        char kept = *end;
        struct stat link;
        *end = '\0';
        found = lstat(path, &link) == 0 && S_ISLNK(link.st_mode) && is_newer_than_start(&link);
        *end = kept;
    }
    return found;
}

/* The absolute path of the file in lane->name, or NULL if it cannot be a file's. */
static char *path_of(struct evalsnoop_lane *lane)
{
    const char *name = lane->name.text;
    size_t size = lane->name.file_size, used = 0;
    if (!size || lane->name.cut || name[0] == '<' || memchr(name, '\0', size) ||
        (name[0] != '/' && !(used = evalsnoop_working_folder(lane->subject, EVALSNOOP_NAME_BYTES))))
        return NULL;
    for (; size > 2 && memcmp(name, "./", 2) == 0; size -= 2)
        name += 2;
    memcpy(lane->subject + used, name, size);
    lane->subject[used + size] = '\0';
    return lane->subject;
}

static bool is_in_first_folder(void)
{
    struct stat folder;
    return stat(".", &folder) == 0 && folder.st_ino == first_folder.st_ino &&
           folder.st_dev == first_folder.st_dev;
}

static void set_version(struct evalsnoop_lane *lane, struct evalsnoop_text path,
                        const char *version)
{
    evalsnoop_compose(&lane->name, &(struct evalsnoop_description){
                                       .name = evalsnoop_string(version), .file = path});
}

/* Adds the version to lane->name, and makes its path absolute. Returns false if there is no such
 * file. Sets `is_old` if the name has led to this same version ever since the interpreter
 * started. */
static bool stamp(struct evalsnoop_lane *lane, struct evalsnoop_text name, bool was_just_read,
                  bool *is_old)
{
    bool is_relative = lane->name.text[0] != '/';
    char *path = path_of(lane), version[20] = EVALSNOOP_FILE_CHANGED;
    struct stat file;
    if (!path || stat(path, &file) != 0 || !S_ISREG(file.st_mode))
        return false;
    bool has_moved = is_relative && !is_in_first_folder();
    *is_old = !has_moved && !is_newer_than_start(&file) && !has_new_link(path);
    if (was_just_read || *is_old)
        snprintf(version, sizeof version, "%llx",
                 evalsnoop_file_stamp(file.st_ino, file.st_size, file.st_ctim.tv_sec,
                                      file.st_ctim.tv_nsec));
    set_version(lane, has_moved && !was_just_read ? name : evalsnoop_string(path), version);
    return true;
}

/* Keeps lane->name as the file's version. Without memory that is skipped, and the file is later
 * judged by its age alone. */
static void remember(struct evalsnoop_lane *lane, const void *key, struct file *file, bool is_sole)
{
    struct files *files = &lane->files;
    if (file && file->name->id == lane->name.id)
        return;
    struct evalsnoop_name *copy = evalsnoop_arena_take(&files->arena, name_bytes(&lane->name));
    if (!copy || (!files->by_name.buckets && !evalsnoop_table_init(&files->by_name, sizeof *file)))
        return;
    if (file || (file = (struct file *)table_add(&files->by_name, key))) {
        file->name = memcpy(copy, &lane->name, name_bytes(&lane->name));
        file->is_sole = is_sole;
    }
}

/* Puts the file's path and version in lane->name. */
static void look_up(struct evalsnoop_lane *lane, struct evalsnoop_text name, bool was_just_read)
{
    evalsnoop_compose(&lane->name, &(struct evalsnoop_description){.file = name});
    const void *key = (const void *)(uintptr_t)lane->name.id;
    struct table *table = &lane->files.by_name;
    struct file *file = table->buckets ? (struct file *)table_find(table, key) : NULL;
    int saved = errno;
    bool is_old = false;
    if (!file || was_just_read) {
        if (stamp(lane, name, was_just_read, &is_old) || file)
            remember(lane, key, file, !file && is_old);
    } else if (file->is_sole || lane->files.is_loading) {
        memcpy(&lane->name, file->name, name_bytes(file->name));
    } else {
        const struct evalsnoop_name *latest = file->name;
        set_version(lane,
                    (struct evalsnoop_text){latest->text + latest->name_size, latest->file_size, 0},
                    EVALSNOOP_FILE_CHANGED);
    }
    errno = saved;
}

static bool is_module(const struct evalsnoop_text *name)
{
    static const char module[] = "<module>";
    return name->width <= 1 && name->length == strlen(module) &&
           memcmp(name->data, module, name->length) == 0;
}

bool evalsnoop_note_module(struct evalsnoop_lane *lane, const void *code)
{
    struct evalsnoop_description description = {.line = 0};
    evalsnoop_adapter->describe_code(code, &description);
    if (!is_module(&description.name))
        return false;
    look_up(lane, description.file, true);
    return true;
}

void evalsnoop_name_file(struct evalsnoop_lane *lane, const void *code)
{
    struct evalsnoop_description description = {.line = 0};
    evalsnoop_adapter->describe_code(code, &description);
    if (description.generated_in.length) { /* each generated function counts as a file of its own */
        const struct evalsnoop_name *name = &lane->name;
        evalsnoop_compose(&lane->name, &description);
        snprintf(lane->subject, EVALSNOOP_NAME_BYTES, "<%.*s, %.*s", (int)name->name_size,
                 name->text, (int)name->file_size - 1, name->text + name->name_size + 1);
        description.file = evalsnoop_string(lane->subject);
    }
    look_up(lane, description.file, false);
}
