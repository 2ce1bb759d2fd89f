/* The files and folders on a command line. */
#include "collect/collect.h"

#include "collect/conf-reader.h"
#include "collect/file.h"
#include "collect/recognize.h"
#include "collect/saved-output.h"
#include "model/source-pool.h"
#include "model/text.h"

#include <string.h>

#define MAX_INPUT_BYTES (128 << 20)
#define BYTES_TO_RECOGNIZE 65536

typedef struct {
    char *path;
    char *text; /* NULL until it is read */
    GfInputKind kind;
    GfRole role;
} Input;

static void input_free(gpointer data)
{
    Input *input = data;
    g_free(input->path);
    g_free(input->text);
    g_free(input);
}

static Input *add_input(GPtrArray *inputs, const char *path)
{
    Input *input = g_new0(Input, 1);
    input->path = g_strdup(path);
    g_ptr_array_add(inputs, input);
    return input;
}

static gboolean list_file(const char *path, GPtrArray *inputs, GError **error)
{
    Input *input = add_input(inputs, path);
    if (gf_recognize_name(path, &input->role) && g_file_test(path, G_FILE_TEST_IS_REGULAR)) {
        input->kind = GF_INPUT_CONFIG;
        return TRUE;
    }
    input->text =
        gf_file_read(g_str_equal(path, "-") ? "/dev/stdin" : path, MAX_INPUT_BYTES, error);
    if (!input->text)
        return FALSE;
    input->kind = gf_recognize(path, input->text, &input->role);
    if (input->kind == GF_INPUT_UNKNOWN)
        return gf_fail(error,
                       "%s; expected slurm.conf, gres.conf, cgroup.conf, a snapshot, or the "
                       "text (not JSON) of `scontrol show node`, `show job` or `show config`",
                       *input->text ? "it is of no kind that gpufence reads" : "it is empty");
    return TRUE;
}

static guint count_inputs(const GPtrArray *inputs, GfInputKind kind, GfRole role)
{
    guint count = 0;
    GF_FOREACH (const Input, input, inputs)
        count += input->kind == kind && (kind != GF_INPUT_CONFIG || input->role == role);
    return count;
}

static GPtrArray *survey_folder(const char *folder, GfSnapshot *cluster)
{
    GPtrArray *found = g_ptr_array_new_with_free_func(input_free);
    g_autoptr(GPtrArray) names = gf_file_list(folder);
    GF_FOREACH (const char, name, names) {
        g_autofree char *path = g_build_filename(folder, name, NULL);
        if (*name == '.' || !g_file_test(path, G_FILE_TEST_IS_REGULAR))
            continue;
        g_autofree char *start = gf_file_read_start(path, BYTES_TO_RECOGNIZE, NULL, NULL);
        Input *input = add_input(found, path);
        input->kind = gf_recognize(path, start ? start : "", &input->role);
        if (input->kind == GF_INPUT_UNKNOWN && start && g_str_has_prefix(start, "\xff\xfe"))
            gf_snapshot_add_doubt(cluster, "%s went unread, being UTF-16; save it as UTF-8", path);
    }
    return found;
}

/*
 * Beside a slurm.conf lie backups, examples and included parts, which Slurm would not read either.
 */
static gboolean list_folder(const char *folder, GfSnapshot *cluster, GPtrArray *inputs,
                            GError **error)
{
    g_autoptr(GPtrArray) found = survey_folder(folder, cluster);
    gboolean has_slurm_conf = FALSE;
    GfRole role;
    GF_FOREACH (const Input, input, found)
        has_slurm_conf |= gf_recognize_name(input->path, &role) && role == GF_ROLE_SLURM;

    guint before = inputs->len;
    GF_FOREACH (const Input, input, found) {
        if (input->kind == GF_INPUT_UNKNOWN ||
            (has_slurm_conf && input->kind != GF_INPUT_SAVED_OUTPUT &&
             !gf_recognize_name(input->path, &role)))
            continue;
        Input *listed = add_input(inputs, input->path);
        listed->kind = input->kind;
        listed->role = input->role;
    }
    return inputs->len > before ||
           gf_fail(error, "found no slurm.conf, saved scontrol output or snapshot in this folder");
}

/* `pool` is NULL if snapshots keep their own files. */
static gboolean read_text_input(Input *input, GfSnapshot *cluster, GPtrArray *others,
                                GHashTable *pool, GError **error)
{
    g_autofree char *text = g_steal_pointer(&input->text);
    if (!text && !(text = gf_file_read(input->path, MAX_INPUT_BYTES, error)))
        return FALSE;
    if (input->kind == GF_INPUT_SAVED_OUTPUT)
        return gf_saved_read(cluster, input->path, gf_text_skip_mark(text), error);

    GfSnapshot *saved = gf_snapshot_parse(gf_text_skip_mark(text), error);
    if (!saved) {
        g_prefix_error(error, "cannot read this snapshot: ");
        return FALSE;
    }
    if (pool)
        gf_source_pool_share(pool, saved);
    g_ptr_array_add(others, saved);
    return TRUE;
}

/* One of several files of a kind. Nothing says which of the others belong with it. */
static GfSnapshot *read_alone(const GfRequest *request, Input *input)
{
    GfSnapshot *snapshot = gf_snapshot_new();
    GfConfFolder folder = {snapshot, "", 0};
    snapshot->copies = TRUE;
    snapshot->release = g_strdup(request->release);
    gf_conf_folder_add(&folder, input->role, input->path, g_steal_pointer(&input->text));
    gf_conf_parse(snapshot, &folder);
    return snapshot;
}

static gboolean read_configs(const GfRequest *request, const GPtrArray *inputs, GfSnapshot *cluster,
                             GPtrArray *others, GError **error)
{
    GfConfFolder folder = {cluster, "", 0};
    for (GfRole role = 0; role < GF_ROLE_COUNT; role++) {
        guint count = count_inputs(inputs, GF_INPUT_CONFIG, role);
        if (count > 1 && role == GF_ROLE_SLURM)
            return gf_fail(error, "%u of the files could be slurm.conf; name one of them", count);
        if (count > 1)
            gf_snapshot_add_doubt(cluster,
                                  "%u of the files could be %s, so each was read on its own; to "
                                  "compare one with slurm.conf, name just those two",
                                  count, gf_role_names[role]);
        GF_FOREACH (Input, input, inputs) {
            if (input->kind != GF_INPUT_CONFIG || input->role != role)
                continue;
            if (count == 1)
                gf_conf_folder_add(&folder, role, input->path, g_steal_pointer(&input->text));
            else
                g_ptr_array_add(others, read_alone(request, input));
        }
    }
    cluster->copies = cluster->sources->len > 0;
    gf_conf_folder_complete(&folder);
    return TRUE;
}

gboolean gf_collect_paths(const GfRequest *request, GfSnapshot *cluster, GPtrArray *others,
                          GError **error)
{
    g_autoptr(GPtrArray) inputs = g_ptr_array_new_with_free_func(input_free);
    for (const char *const *path = request->paths; *path; path++) {
        if (g_file_test(*path, G_FILE_TEST_IS_DIR) ? !list_folder(*path, cluster, inputs, error)
                                                   : !list_file(*path, inputs, error)) {
            g_prefix_error(error, "%s: ", *path);
            return FALSE;
        }
    }
    g_autoptr(GHashTable) pool = request->unparsed ? gf_source_pool_new() : NULL;
    GF_FOREACH (Input, input, inputs) {
        if (input->kind != GF_INPUT_CONFIG &&
            !read_text_input(input, cluster, others, pool, error)) {
            g_prefix_error(error, "%s: ", input->path);
            return FALSE;
        }
    }
    return read_configs(request, inputs, cluster, others, error);
}
