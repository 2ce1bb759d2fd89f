#include "collect/controller.h"

#include "model/text.h"

#include <signal.h>
#include <string.h>
#include <sys/wait.h>

#define HELPER "gpufence-slurm"

/* Installed under any prefix, or beside this program in a build folder. */
static char *find_helper(void)
{
    g_autofree char *self = g_file_read_link("/proc/self/exe", NULL);
    g_autofree char *folder = g_path_get_dirname(self ? self : "/");
    const char *const places[] = {GF_LIBEXEC_FROM_BIN, "."};
    for (size_t i = 0; i < G_N_ELEMENTS(places); i++) {
        g_autofree char *path = g_build_filename(folder, places[i], HELPER, NULL);
        if (g_file_test(path, G_FILE_TEST_IS_EXECUTABLE))
            return g_steal_pointer(&path);
    }
    return NULL;
}

static gboolean check_exit(int status, guint timeout, char *complaints, GError **error)
{
    if (WIFSIGNALED(status) && WTERMSIG(status) == SIGALRM)
        return gf_fail(error, "the controller did not answer within %u s (see --timeout)", timeout);
    if (g_spawn_check_wait_status(status, NULL))
        return TRUE;
    /* libslurm's first complaint names the cause; the later ones follow from it. */
    complaints[strcspn(complaints, "\n")] = '\0';
    return gf_fail(error, "the controller could not be asked: %s",
                   *complaints ? complaints : HELPER " failed");
}

GfCluster *gf_controller_query(const char *conf, guint timeout, GError **error)
{
    g_autofree char *helper = find_helper();
    if (!helper) {
        gf_fail(error, "the controller was not asked, as " HELPER " is not installed; it is "
                       "built where Slurm's headers are present");
        return NULL;
    }

    g_autofree char *seconds = g_strdup_printf("%u", timeout);
    const char *arguments[] = {helper, seconds, conf, NULL};
    g_autofree char *output = NULL, *complaints = NULL;
    int status;
    if (!g_spawn_sync(NULL, (char **)arguments, NULL, G_SPAWN_DEFAULT, NULL, NULL, &output,
                      &complaints, &status, error) ||
        !check_exit(status, timeout, complaints, error))
        return NULL;

    g_autoptr(json_t) answer = json_loads(output, 0, NULL);
    GfCluster *cluster = gf_record_from_json(&gf_cluster_type, answer, error);
    if (!cluster)
        g_prefix_error(error, HELPER " gave an answer that cannot be read: ");
    return cluster;
}
