/* The files and folders on a command line. */
#include "collect/collect.h"

#include "base/text.h"
#include "collect/recognize.h"
#include "conf/slurm/conf-reader.h"
#include "conf/slurm/copied-link.h"
#include "host/file.h"
#include "model/source-pool.h"
#include "slurm/sacct/sacct-layout.h"
#include "slurm/saved/other-output.h"
#include "slurm/saved/saved-json.h"
#include "slurm/saved/saved-output.h"

#include <string.h>

#define MAX_INPUT_BYTES (128 << 20)
#define BYTES_TO_RECOGNIZE 65536

typedef struct {
    char *path;
    char *text; /* NULL until it is read */
    GfRecognition is;
} Input;

typedef struct {
    GPtrArray *inputs;
    GPtrArray *notices; /* a sentence for each file */
    GfSnapshot *cluster;
} Listing;

static void input_free(gpointer data)
{
    Input *input = data;
    g_free(input->path);
    g_free(input->text);
    g_free(input);
}
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Input, input_free)

static char *follow_links(const char *path)
{
    g_autofree char *folder = g_path_get_dirname(path);
    return gf_conf_is_own_folder(folder) ? g_strdup(path) : gf_copied_link_follow(path);
}

static char *read_whole(const char *path, gsize limit, GError **error)
{
    g_autofree char *followed =
        g_str_equal(path, "-") ? g_strdup("/dev/stdin") : follow_links(path);
    return gf_file_read(followed, limit, error);
}

/* `followed` is the path without its links. */
static Input *survey_file(const char *path, const char *followed, gboolean *is_utf16)
{
    Input *input = g_new0(Input, 1);
    g_autofree char *start = gf_file_read_start(followed, BYTES_TO_RECOGNIZE, NULL, NULL);
    input->path = g_strdup(path);
    input->is = gf_recognize(path, start ? start : "");
    *is_utf16 =
        start && (g_str_has_prefix(start, "\xff\xfe") || g_str_has_prefix(start, "\xfe\xff"));
    return input;
}

static char *describe_other(const Input *input)
{
    if (input->is.kind == GF_INPUT_OTHER_FILE)
        return g_strdup_printf("gpufence does not read %s", input->is.what);
    if (input->is.kind == GF_INPUT_RELEASE)
        return g_strdup("it is the output of `scontrol show config`, which tells gpufence only "
                        "Slurm's release; " GF_SAVE_ADVICE);
    return g_strdup_printf(
        "it is the output of `%s`, which gpufence does not read; " GF_SAVE_ADVICE, input->is.what);
}

static void pass_over(Listing *listing, const Input *input, const char *cause)
{
    g_ptr_array_add(listing->notices, g_strdup_printf("passed over %s: %s", input->path, cause));
}

/* Among copies, an absolute link was meant for another machine, and yet this one has its target. */
static void note_outward_link(Listing *listing, const char *path)
{
    GfRole role;
    g_autofree char *folder = g_path_get_dirname(path), *followed = follow_links(path);
    g_autofree char *target = g_file_read_link(followed, NULL);
    if (!target || !g_path_is_absolute(target) || !gf_recognize_name(path, &role) ||
        gf_conf_is_own_folder(folder))
        return;
    g_ptr_array_add(
        listing->notices,
        g_strdup_printf(
            "%s is a link to %s, of which there is no copy, so this machine's file was read", path,
            target));
}

static gboolean is_sacct(const Input *input)
{
    if (input->is.kind != GF_INPUT_UNKNOWN)
        return g_strcmp0(input->is.what, GF_SACCT_JSON) == 0;
    g_auto(GStrv) lines = g_strsplit(gf_text_skip_mark(input->text), "\n", 3);
    for (guint i = 0; i < 2 && lines[i]; i++)
        if (gf_sacct_is_header(lines[i]))
            return TRUE;
    return FALSE;
}

static gboolean list_file(Listing *listing, const char *path, GError **error)
{
    g_autofree char *followed = follow_links(path);
    g_autofree char *lost = gf_copied_link_lost_target(followed);
    if (lost)
        return gf_fail(error, "it is a link to %s, which was not copied", lost);
    gboolean is_regular = g_file_test(followed, G_FILE_TEST_IS_REGULAR), is_utf16;
    g_autoptr(Input) input = is_regular ? survey_file(path, followed, &is_utf16) : g_new0(Input, 1);
    if (input->is.kind == GF_INPUT_UNKNOWN) {
        gf_replace(&input->path, g_strdup(path));
        if (!(input->text = read_whole(path, MAX_INPUT_BYTES, error)))
            return FALSE;
        input->is = gf_recognize(path, input->text);
    }
    if (is_sacct(input))
        return gf_fail(error, "it is the output of `sacct`, which only `gpufence stranded` and "
                              "`gpufence report` read; for the rest, " GF_SAVE_ADVICE);
    if (input->is.kind == GF_INPUT_UNKNOWN)
        return gf_fail(error,
                       "%s; expected slurm.conf, gres.conf, cgroup.conf, a snapshot, or the "
                       "text or JSON of `scontrol show node`, `show job` or `show partition`",
                       *input->text ? "it is of no kind that gpufence reads" : "it is empty");

    g_autofree char *other = input->is.what ? describe_other(input) : NULL;
    if (input->is.kind == GF_INPUT_OTHER_OUTPUT)
        return gf_fail(error, "%s", other);
    /* A shell's *.conf brings these along. */
    if (other)
        pass_over(listing, input, other);
    else
        g_ptr_array_add(listing->inputs, g_steal_pointer(&input));
    return TRUE;
}

/* Sets, for each of the three files, whether the folder has it under its own name. */
static GPtrArray *survey_folder(Listing *listing, const char *folder,
                                gboolean has_named[GF_ROLE_COUNT])
{
    GPtrArray *found = g_ptr_array_new_with_free_func(input_free);
    g_autoptr(GPtrArray) names = gf_file_list(folder);
    gboolean is_own = gf_conf_is_own_folder(folder);
    GF_FOREACH (const char, name, names) {
        g_autofree char *path = g_build_filename(folder, name, NULL);
        g_autofree char *followed = is_own ? g_strdup(path) : gf_copied_link_follow(path);
        GfRole role;
        gboolean is_named = gf_recognize_name(path, &role), is_utf16;
        if (is_named && gf_conf_note_lost_link(listing->cluster, followed))
            has_named[role] = TRUE;
        if (*name == '.' || !g_file_test(followed, G_FILE_TEST_IS_REGULAR))
            continue;
        Input *input = survey_file(path, followed, &is_utf16);
        g_ptr_array_add(found, input);
        if (is_named && input->is.kind == GF_INPUT_CONFIG)
            has_named[role] = TRUE;
        if (input->is.kind == GF_INPUT_UNKNOWN && is_utf16)
            gf_snapshot_add_doubt(listing->cluster,
                                  "%s went unread, being UTF-16; save it as UTF-8", path);
    }
    return found;
}

/* Beside a slurm.conf lie backups, examples and included parts, which Slurm would not read either.
 */
static gboolean is_wanted(Listing *listing, const Input *input, const gboolean *has_named)
{
    GfRole role;
    GfInputKind kind = input->is.kind;
    g_autofree char *other = input->is.what ? describe_other(input) : NULL;
    /* `stranded` and `report` read sacct's output in the same folder. */
    if (other && (kind == GF_INPUT_OTHER_OUTPUT ? !is_sacct(input) : !has_named[GF_ROLE_SLURM]))
        pass_over(listing, input, other);
    if (kind == GF_INPUT_SNAPSHOT)
        return !has_named[GF_ROLE_SLURM];
    if (kind != GF_INPUT_CONFIG || gf_recognize_name(input->path, &role))
        return kind != GF_INPUT_UNKNOWN && !other;
    if (has_named[GF_ROLE_SLURM])
        return FALSE;
    if (!gf_other_file_is_spare(input->path))
        return TRUE;
    pass_over(listing, input, "it looks like an example or a backup; to have it read, name it");
    return FALSE;
}

static gboolean list_folder(Listing *listing, const char *folder, GError **error)
{
    gboolean has_named[GF_ROLE_COUNT] = {FALSE};
    guint before = listing->inputs->len, doubts = listing->cluster->doubts->len;
    g_autoptr(GPtrArray) found = survey_folder(listing, folder, has_named);
    GF_FOREACH (Input, input, found) {
        if (!is_wanted(listing, input, has_named))
            continue;
        g_ptr_array_add(listing->inputs, g_memdup2(input, sizeof *input));
        input->path = NULL;
    }
    gboolean has_cause = listing->cluster->doubts->len > doubts;
    return listing->inputs->len > before ||
           gf_fail(error,
                   "found no slurm.conf, saved scontrol output or snapshot in this folder%s%s",
                   has_cause ? ": " : "",
                   has_cause ? (char *)listing->cluster->doubts->pdata[doubts] : "");
}

/* A shell's * also brings the parts and the backups of a slurm.conf. */
static void drop_namesakes(Listing *listing)
{
    gboolean has_named[GF_ROLE_COUNT] = {FALSE};
    GfRole role;
    GF_FOREACH (const Input, input, listing->inputs)
        if (input->is.kind == GF_INPUT_CONFIG && gf_recognize_name(input->path, &role))
            has_named[role] = TRUE;
    for (guint i = listing->inputs->len; i-- > 0;) {
        const Input *input = listing->inputs->pdata[i];
        gboolean is_spare = gf_other_file_is_spare(input->path);
        if (input->is.kind != GF_INPUT_CONFIG || !has_named[input->is.role] ||
            gf_recognize_name(input->path, &role) ||
            !(is_spare || (input->is.role == GF_ROLE_SLURM && input->is.is_part)))
            continue;
        pass_over(listing, input,
                  is_spare ? "it looks like an example or a backup"
                           : "it is read only if an Include line names it");
        g_ptr_array_remove_index(listing->inputs, i);
    }
}

static guint count_configs(const GPtrArray *inputs, GfRole role)
{
    guint count = 0;
    GF_FOREACH (const Input, input, inputs)
        count += input->is.kind == GF_INPUT_CONFIG && input->is.role == role;
    return count;
}

/* `pool` is NULL if snapshots keep their own files. */
static gboolean read_text_input(Input *input, GfSnapshot *cluster, GPtrArray *others,
                                GHashTable *pool, GError **error)
{
    g_autofree char *text = g_steal_pointer(&input->text);
    gsize limit = input->is.kind == GF_INPUT_SAVED_JSON ? GF_SAVED_JSON_MAX_BYTES : MAX_INPUT_BYTES;
    if (!text && !(text = read_whole(input->path, limit, error)))
        return FALSE;
    if (input->is.kind != GF_INPUT_SNAPSHOT)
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
static GfSnapshot *read_alone(const GfCollectOptions *request, Input *input)
{
    GfSnapshot *snapshot = gf_snapshot_new();
    GfConfFolder folder = {snapshot, "", 0};
    snapshot->copies = TRUE;
    snapshot->release = g_strdup(request->release);
    gf_conf_folder_add(&folder, input->is.role, input->path, g_steal_pointer(&input->text));
    gf_conf_parse(snapshot, &folder);
    return snapshot;
}

static gboolean read_configs(const GfCollectOptions *request, const GPtrArray *inputs,
                             GfSnapshot *cluster, GPtrArray *others, GError **error)
{
    GfConfFolder folder = {cluster, "", 0};
    for (GfRole role = 0; role < GF_ROLE_COUNT; role++) {
        guint count = count_configs(inputs, role);
        cluster->copies |= count == 1;
        if (count > 1 && role == GF_ROLE_SLURM)
            return gf_fail(error, "%u of the files could be slurm.conf; name one of them", count);
        if (count > 1)
            gf_snapshot_add_doubt(cluster,
                                  "%u of the files could be %s, so each was read on its own; to "
                                  "compare one with slurm.conf, name just those two",
                                  count, gf_role_names[role]);
        GF_FOREACH (Input, input, inputs) {
            if (input->is.kind != GF_INPUT_CONFIG || input->is.role != role)
                continue;
            if (count == 1)
                gf_conf_folder_add(&folder, role, input->path, g_steal_pointer(&input->text));
            else
                g_ptr_array_add(others, read_alone(request, input));
        }
    }
    gf_conf_folder_complete(&folder);
    return TRUE;
}

/* Only a node's record tells which CPUs a job has whose record is JSON. */
static int rank(const Input *input)
{
    if (input->is.kind != GF_INPUT_SAVED_JSON)
        return 0;
    return input->is.has_nodes ? 1 : 2;
}

static int compare_inputs(gconstpointer a, gconstpointer b)
{
    return rank(*(const Input *const *)a) - rank(*(const Input *const *)b);
}

static gboolean list_paths(Listing *listing, const char *const *paths, GError **error)
{
    for (; *paths; paths++) {
        if (g_file_test(*paths, G_FILE_TEST_IS_DIR) ? !list_folder(listing, *paths, error)
                                                    : !list_file(listing, *paths, error)) {
            g_prefix_error(error, "%s: ", *paths);
            return FALSE;
        }
    }
    drop_namesakes(listing);
    GF_FOREACH (const Input, input, listing->inputs)
        note_outward_link(listing, input->path);
    g_ptr_array_sort(listing->inputs, compare_inputs);
    return TRUE;
}

static gboolean has_subject(const Listing *listing, GError **error)
{
    GF_FOREACH (const Input, input, listing->inputs)
        if (input->is.kind != GF_INPUT_RELEASE)
            return TRUE;
    if (listing->inputs->len == 0)
        return gf_fail(error, "found no slurm.conf, saved scontrol output or snapshot");
    const Input *first = listing->inputs->pdata[0];
    g_autofree char *cause = describe_other(first);
    return gf_fail(error, "%s: %s", first->path, cause);
}

gboolean gf_collect_paths(const GfCollectOptions *request, GfSnapshot *cluster, GPtrArray *others,
                          GError **error)
{
    g_autoptr(GPtrArray) inputs = g_ptr_array_new_with_free_func(input_free);
    g_autoptr(GPtrArray) notices =
        request->notices ? g_ptr_array_ref(request->notices) : gf_strings_new();
    Listing listing = {inputs, notices, cluster};
    if (!list_paths(&listing, request->paths, error) ||
        (!request->root && !has_subject(&listing, error)))
        return FALSE;
    g_autoptr(GHashTable) pool = request->unparsed ? gf_source_pool_new() : NULL;
    GF_FOREACH (Input, input, inputs) {
        if (input->is.kind != GF_INPUT_CONFIG &&
            !read_text_input(input, cluster, others, pool, error)) {
            g_prefix_error(error, "%s: ", input->path);
            return FALSE;
        }
    }
    return read_configs(request, inputs, cluster, others, error);
}
