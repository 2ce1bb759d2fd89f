#include "host/cgroup.h"

#include "abi/places.h"
#include "base/text.h"
#include "model/settings.h"

#include <string.h>

#define SLUID_DIGITS 13
#define JOB_DEPTH 3

static gboolean is_sluid(const char *name)
{
    return name[0] == 's' && strlen(name + 1) == SLUID_DIGITS &&
           strspn(name + 1, "0123456789ABCDEFGHJKMNPQRSTVWXYZ") == SLUID_DIGITS;
}

/* v2: NODE_slurmstepd.scope/JOB. v1: slurm_NODE/uid_U/JOB. The node's name is optional. */
static gboolean is_job(char **names, guint at)
{
    if (at < 1 ||
        (gf_text_number_between(names[at], "job_", "") == GF_UNKNOWN && !is_sluid(names[at])))
        return FALSE;
    if (g_str_has_suffix(names[at - 1], "slurmstepd.scope"))
        return TRUE;
    return at >= 2 && g_str_has_prefix(names[at - 1], "uid_") &&
           g_str_has_prefix(names[at - 2], "slurm");
}

/* Docker, Podman, containerd and CRI-O put the container's id in the name; others have a prefix. */
static char *find_container(const char *name)
{
    for (const char *at = name; *at;) {
        size_t digits = strspn(at, "0123456789abcdef");
        if (digits == GF_CONTAINER_ID_LENGTH)
            return g_strndup(at, digits);
        at += MAX(digits, 1);
    }
    static const char *const prefixes[] = {"lxc.payload.", "machine-", "apptainer-",
                                           "singularity-"};
    for (size_t i = 0; i < G_N_ELEMENTS(prefixes); i++)
        if (g_str_has_prefix(name, prefixes[i]))
            return g_strndup(name + strlen(prefixes[i]), strcspn(name + strlen(prefixes[i]), "."));
    return NULL;
}

static void note_job(char **names, guint at, GfProcess *process, char **unnumbered)
{
    process->place = GF_PLACE_JOB;
    process->job = gf_text_number_between(names[at], "job_", "");
    if (is_sluid(names[at]) && !*unnumbered) {
        char *rest = g_steal_pointer(&names[at + 1]);
        *unnumbered = g_strjoinv("/", names);
        names[at + 1] = rest;
    }

    if (process->step || !names[at + 1] || !g_str_has_prefix(names[at + 1], "step_"))
        return;
    const char *step = names[at + 1] + strlen("step_");
    if (gf_text_number(step) != GF_UNKNOWN || gf_text_list_has("batch,extern,interactive", step))
        process->step = g_strdup(step);
}

static void classify_path(const char *path, const char *outer, GfProcess *process,
                          char **unnumbered)
{
    g_auto(GStrv) names = g_strsplit(path, "/", -1);
    /* Below a container or a user's systemd, names are the user's to choose, and prove nothing. */
    gboolean trusted = TRUE;
    for (guint at = 0; names[at]; at++) {
        g_autofree char *container = find_container(names[at]);
        if (container && g_strcmp0(container, outer) != 0) {
            trusted = FALSE;
            if (!process->container)
                process->container = g_steal_pointer(&container);
        } else if (trusted && is_job(names, at)) {
            note_job(names, at, process, unnumbered);
            trusted = FALSE;
        } else if (trusted && g_str_equal(names[at], "user.slice")) {
            if (process->place != GF_PLACE_JOB)
                process->place = GF_PLACE_LOGIN;
        } else if (g_str_has_prefix(names[at], "user@")) {
            trusted = FALSE;
        } else if (trusted && !process->unit && g_str_has_suffix(names[at], ".service")) {
            process->unit = g_strdup(names[at]);
        }
    }
}

/* The fence looks at two hierarchies: the unified one, and v1's freezer. */
static void add_listable(const char *controllers, const char *path, GfProcess *process)
{
    if (*controllers && !gf_text_list_has(controllers, "freezer"))
        return;
    const char *end = path;
    for (int depth = 0; depth < GF_LISTED_CGROUP_DEPTH && end[0] && end[1]; depth++) {
        end = strchrnul(end + 1, '/');
        g_autofree char *above = g_strndup(path, (gsize)(end - path));
        gf_strings_add_once(process->cgroups, above);
    }
}

char *gf_cgroup_find(const char *text, const char *controller)
{
    g_auto(GStrv) lines = g_strsplit(text, "\n", -1);
    for (char **line = lines; *line; line++) {
        g_auto(GStrv) fields = g_strsplit(*line, ":", 3);
        if (g_strv_length(fields) == 3 &&
            (controller ? gf_text_list_has(fields[1], controller) : !*fields[1]))
            return g_strdup(fields[2]);
    }
    return NULL;
}

char *gf_cgroup_find_job(const char *text, gboolean legacy)
{
    g_autofree char *path = gf_cgroup_find(text, legacy ? "freezer" : NULL);
    g_auto(GStrv) names = g_strsplit(path ? path : "", "/", -1);
    if (g_strv_length(names) <= JOB_DEPTH || !is_job(names, JOB_DEPTH))
        return NULL;
    return g_strjoin("/", "", names[1], names[2], names[3], NULL);
}

char *gf_cgroup_classify(const char *text, const char *outer, GfProcess *process)
{
    /* Under v1 each hierarchy has a line, and a job may have a cgroup in only some of them. */
    char *unnumbered = NULL;
    g_auto(GStrv) lines = g_strsplit(text, "\n", -1);
    for (char **line = lines; *line; line++) {
        g_auto(GStrv) fields = g_strsplit(*line, ":", 3);
        if (g_strv_length(fields) < 3)
            continue;
        classify_path(fields[2], outer, process, &unnumbered);
        add_listable(fields[1], fields[2], process);
    }
    if (process->place == GF_PLACE_JOB)
        g_ptr_array_set_size(process->cgroups, 0);

    if (process->place != GF_PLACE_JOB && process->container)
        process->place = GF_PLACE_CONTAINER;
    else if (process->place == GF_PLACE_OTHER && process->unit)
        process->place = gf_text_list_has("ssh.service,sshd.service", process->unit)
                             ? GF_PLACE_LOGIN
                             : GF_PLACE_SERVICE;
    return unnumbered;
}
