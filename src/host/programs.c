#include "host/programs.h"

#include <glib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

/* Tries each folder in which the helpers may be, with `onward` as the way on from there. */
static char *find_part(const char *onward, const char *name, GFileTest test)
{
    g_autofree char *self = g_file_read_link("/proc/self/exe", NULL);
    g_autofree char *folder = g_path_get_dirname(self ? self : "/");
    const char *const places[][2] = {
        {GF_LIBEXEC_FROM_BIN, onward}, {GF_LIBEXEC_FROM_SBIN, onward}, {".", "."}};
    for (size_t i = 0; i < G_N_ELEMENTS(places); i++) {
        g_autofree char *relative = g_build_filename(places[i][0], places[i][1], name, NULL);
        g_autofree char *path = g_canonicalize_filename(relative, folder);
        if (g_file_test(path, test))
            return g_steal_pointer(&path);
    }
    return NULL;
}

char *gf_program_find(const char *name)
{
    return find_part(".", name, G_FILE_TEST_IS_EXECUTABLE);
}

char *gf_program_find_plugin(const char *name)
{
    g_auto(GStrv) from = g_strsplit(GF_LIBEXEC_FOLDER, "/", -1);
    g_auto(GStrv) to = g_strsplit(GF_PLUGIN_FOLDER, "/", -1);
    guint shared = 0;
    while (from[shared] && g_strcmp0(from[shared], to[shared]) == 0)
        shared++;
    g_autoptr(GString) onward = g_string_new(".");
    for (guint i = shared; from[i]; i++)
        g_string_append(onward, "/..");
    for (guint i = shared; to[i]; i++)
        g_string_append_printf(onward, "/%s", to[i]);
    return find_part(onward->str, name, G_FILE_TEST_IS_REGULAR);
}

void gf_program_detach(G_GNUC_UNUSED void *unused)
{
    setsid();
    (void)setpriority(PRIO_PROCESS, 0, 0);
}
