/* Which of the files that a target names get opened. It needs root, to make those of other users.
 */
#include <fcntl.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>

#include "base/fd.h"
#include "target/process/access.h"
#include "unit.h"

enum {
    USER = 61001,
    STRANGER = 61002,
};

static const char *const files[] = {"own",  "public", "secret", "foreign", "linked",
                                    "hard", "soft",   "out",    "fifo",    "device"};

static void make_file(int folder, const char *name, uid_t owner, mode_t mode)
{
    g_auto(EsFd) fd = openat(folder, name, O_WRONLY | O_CREAT, 0);
    assert_true(write(fd, "x", 1) == 1 && fchown(fd, owner, 0) == 0 && fchmod(fd, mode) == 0);
}

/* The names of those files that `open_file` opens. */
static char *openable(int (*open_file)(const EsViewpoint *, const char *))
{
    g_autofree char *path = g_dir_make_tmp(NULL, NULL);
    g_auto(EsViewpoint) viewpoint = {open(path, O_PATH), USER, USER};
    int root = viewpoint.root;
    make_file(root, "own", USER, 0600);
    make_file(root, "public", 0, 0644);
    make_file(root, "secret", 0, 0640);
    make_file(root, "foreign", STRANGER, 0644);
    make_file(root, "linked", 0, 0600);
    assert_true(chmod(path, 0755) == 0 && linkat(root, "linked", root, "hard", 0) == 0 &&
                symlinkat("/public", root, "soft") == 0 &&
                symlinkat("../../../../../etc/passwd", root, "out") == 0 &&
                mkfifoat(root, "fifo", 0666) == 0 &&
                mknodat(root, "device", S_IFCHR | 0666, makedev(1, 5)) == 0);
    GString *opened = g_string_new(NULL);
    for (gsize i = 0; i < G_N_ELEMENTS(files); i++) {
        g_auto(EsFd) fd = open_file(&viewpoint, files[i]);
        if (fd >= 0)
            g_string_append_printf(opened, "%s ", files[i]);
    }
    for (gsize i = 0; i < G_N_ELEMENTS(files); i++)
        unlinkat(root, files[i], 0);
    rmdir(path);
    return g_string_free(opened, FALSE);
}

static void a_target_gets_only_its_own_regular_files_opened(void **state)
{
    g_autofree char *as_user = openable(es_open_as_user);
    assert_string_equal(as_user, "own public foreign soft ");
    g_autofree char *written = openable(es_open_written);
    assert_string_equal(written, "own public secret ");
    g_auto(EsViewpoint) ours = es_viewpoint_of(getpid());
    assert_int_equal(es_open_as_user(&ours, "/proc/version"), -1);
    assert_int_equal(es_open_as_user(&ours, "/sys/kernel/btf/vmlinux"), -1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_target_gets_only_its_own_regular_files_opened),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
