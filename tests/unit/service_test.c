/* The names that units and programs give to a service. */
#include "target/process/program.h"
#include "target/process/unit.h"
#include "unit.h"

#define USER "0::/user.slice/user-1000.slice/user@1000.service/"

static void assert_unit(const char *cgroups, const char *expected)
{
    g_autofree char *name = es_systemd_unit_of(cgroups, "0::/system.slice/runner.service/job\n");
    assert_string_equal(name ? name : "none", expected);
}

static void the_innermost_service_unit_gives_the_name(void **state)
{
    assert_unit("0::/system.slice/shop.service\n", "shop");
    assert_unit("0::/system.slice/shop.service/delegated/below\n", "shop");
    assert_unit("0::/../../system.slice/shop.service\n", "shop");
    assert_unit("0::/system.slice/_cpu.service\n", "cpu");
    assert_unit("0::/system.slice/app-server@blue.service\n", "app-server@blue");
    assert_unit(USER "app.slice/notes.service\n", "notes");
    assert_unit("3:cpu:/\n1:name=systemd:/system.slice/shop.service\n0::/\n", "shop");
}

static void numbered_instances_are_one_service(void **state)
{
    assert_unit("0::/system.slice/system-worker.slice/worker@12.service\n", "worker");
    assert_unit("0::/system.slice/echo@7-127.0.0.1:7-127.0.0.1:41000.service\n", "echo");
    assert_unit("0::/system.slice/system-site.slice/site@blog.service\n", "site@blog");
}

static void sessions_and_hosts_of_other_programs_give_none(void **state)
{
    static const char *const cgroups[] = {
        "",
        "0::/\n",
        "0::/init.scope\n",
        "0::/system.slice/.service\n",
        "0::/user.slice/user-1000.slice/session-4.scope\n",
        USER "\n",
        USER "app.slice/tmux-spawn-1f0c.scope\n",
        USER "app.slice/app-org.kde.konsole@5e1b.service\n",
        USER "app.slice/gnome-terminal-server.service\n",
        "0::/system.slice/cron.service\n",
        "0::/system.slice/system-sshd.slice/sshd@3-10.0.0.1:22-10.0.0.2:5.service\n",
        "0::/system.slice/containerd.service/inner\n",
        "0::/system.slice/run-u41.service\n",
        "0::/system.slice/run-p812-i813.service\n",
        "0::/system.slice/run-r0123456789abcdef0123456789abcdef.service\n",
        "0::/system.slice/runner.service\n",
    };
    for (gsize i = 0; i < G_N_ELEMENTS(cgroups); i++)
        assert_unit(cgroups[i], "none");
}

static void assert_program(const char *executed, const char *const *words, const char *expected)
{
    g_autofree char *name = es_program_name("/bin/python3.13", executed, words);
    assert_string_equal(name, expected);
}

#define ASSERT_NAME(expected, ...) \
    assert_program(NULL, (const char *[]){"python3", __VA_ARGS__, NULL}, expected)

static void a_program_is_named_by_what_each_start_has_in_common(void **state)
{
    ASSERT_NAME("app.py", "-X", "dev", "-u", "/srv/releases/41/app.py", "secret");
    ASSERT_NAME("shop.web", "-Bm", "shop.web", "secret");
    ASSERT_NAME("shop", "/srv/shop/__main__.py");
    ASSERT_NAME("shop", "/srv/shop/");
    ASSERT_NAME("python", "-c", "secret");
    ASSERT_NAME("python", "-", "secret");
    ASSERT_NAME("python", ".");
    ASSERT_NAME("python", "");
    ASSERT_NAME("python", "/dev/fd/63");
    ASSERT_NAME("python", "/proc/4711/fd/3");
    ASSERT_NAME("python", "/tmp/tmpk3_x9a0q.py");
    ASSERT_NAME("python", "/tmp/tmp.Zq81mmCk2P");
}

static void a_title_is_never_the_name(void **state)
{
    const char *const title[] = {"celery: worker 4711 secret", "", NULL};
    assert_program("/venv/bin/celery", title, "celery");
    assert_program("/venv/bin/python", title, "python");
    g_autofree char *host = es_program_name("/bin/uwsgi", NULL, title);
    assert_string_equal(host, "uwsgi");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_innermost_service_unit_gives_the_name),
        cmocka_unit_test(numbered_instances_are_one_service),
        cmocka_unit_test(sessions_and_hosts_of_other_programs_give_none),
        cmocka_unit_test(a_program_is_named_by_what_each_start_has_in_common),
        cmocka_unit_test(a_title_is_never_the_name),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
