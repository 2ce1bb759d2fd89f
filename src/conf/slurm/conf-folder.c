#include "conf/slurm/conf-folder.h"

#include "conf/slurm/copied-link.h"
#include "host/file.h"
#include "model/secrets.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

/* A Slurm that the site built keeps it under its own prefix, unless it was told otherwise. */
static char *locate_by_commands(void)
{
    static const char *const places[] = {"../../etc/slurm.conf", "../../etc/slurm/slurm.conf"};
    g_autofree char *link = g_find_program_in_path("scontrol");
    g_autofree char *scontrol = link ? realpath(link, NULL) : NULL;
    for (size_t i = 0; scontrol && i < G_N_ELEMENTS(places); i++) {
        g_autofree char *path = g_canonicalize_filename(places[i], scontrol);
        if (g_file_test(path, G_FILE_TEST_IS_REGULAR))
            return g_steal_pointer(&path);
    }
    return NULL;
}

gboolean gf_conf_locate(const char *root, char **path, GError **error)
{
    /* The built-in paths of the usual packages, then where a configless slurmd keeps its copies. */
    static const char *const folders[] = {"/etc/slurm", "/etc/slurm-llnl", "/usr/local/etc",
                                          "/run/slurm/conf", "/var/spool/slurmd/conf-cache"};
    const char *chosen = gf_root_is_live(root) ? g_getenv("SLURM_CONF") : NULL;
    *path = chosen && *chosen ? g_strdup(chosen) : NULL;
    if (*path && !g_file_test(*path, G_FILE_TEST_IS_REGULAR))
        return gf_fail(error, "SLURM_CONF names %s, which is not a file", chosen);
    for (size_t i = 0; !*path && i < G_N_ELEMENTS(folders); i++) {
        *path = gf_root_path(root, "%s/slurm.conf", folders[i]);
        g_autofree char *followed =
            gf_root_is_live(root) ? g_strdup(*path) : gf_copied_link_follow(*path);
        if (!g_file_test(followed, G_FILE_TEST_IS_REGULAR))
            g_clear_pointer(path, g_free);
    }
    if (!*path && gf_root_is_live(root))
        *path = locate_by_commands();
    return TRUE;
}

gboolean gf_conf_is_cached(const char *path)
{
    /* sackd keeps them under its unit's RuntimeDirectory, usually /run/slurm. */
    return g_regex_match_simple("/(conf-cache|run/(slurm|sackd)[^/]*/conf)(/|$)", path, G_REGEX_RAW,
                                0);
}

/* Absolute, and free of links if it exists: a patch must name the file that holds the text. */
static char *resolve(const char *path)
{
    char resolved[PATH_MAX];
    return realpath(path, resolved) ? g_strdup(resolved) : g_canonicalize_filename(path, NULL);
}

gboolean gf_conf_is_own_folder(const char *folder)
{
    g_autofree char *conf = NULL;
    if (!gf_conf_locate("", &conf, NULL) || !conf)
        return FALSE;
    g_autofree char *parent = g_path_get_dirname(conf);
    g_autofree char *own = resolve(parent), *given = resolve(folder);
    return g_str_equal(own, given);
}

gboolean gf_conf_note_lost_link(GfSnapshot *snapshot, const char *path)
{
    g_autofree char *target = gf_copied_link_lost_target(path);
    g_autofree char *name = g_path_get_basename(path);
    if (target)
        gf_snapshot_add_doubt(snapshot, "%s is behind a link to %s, which was not copied", name,
                              target);
    return target != NULL;
}

/* Whether links and absolute names are another machine's. */
static gboolean is_from_elsewhere(const GfConfFolder *folder)
{
    return folder->snapshot->copies ? !folder->snapshot->is_own_folder
                                    : !gf_root_is_live(folder->root);
}

static char *follow_links(const GfConfFolder *folder, const char *path)
{
    return is_from_elsewhere(folder) ? gf_copied_link_follow(path) : g_strdup(path);
}

static void anchor(GfConfFolder *folder, const char *path)
{
    GfSnapshot *snapshot = folder->snapshot;
    if (snapshot->directory)
        return;
    g_autofree char *parent = g_path_get_dirname(path);
    snapshot->directory = resolve(parent);
    snapshot->is_own_folder = snapshot->copies && gf_conf_is_own_folder(parent);
    snapshot->configless = gf_conf_is_cached(snapshot->directory);
    g_autofree char *fake = g_build_filename(snapshot->directory, "fake_gpus.conf", NULL);
    snapshot->has_fake_gpus = g_file_test(fake, G_FILE_TEST_EXISTS);
}

static char *source_path(const GfConfFolder *folder, const char *path)
{
    g_autofree char *resolved = resolve(path);
    g_autofree char *prefix = g_strconcat(folder->snapshot->directory, "/", NULL);
    return g_strdup(resolved + (g_str_has_prefix(resolved, prefix) ? strlen(prefix) : 0));
}

static void load(GfConfFolder *folder, GfSource *source, const char *path)
{
    struct stat status;
    g_autoptr(GError) error = NULL;
    /* Opening a FIFO would hang, and a device may never end. */
    if (stat(path, &status) == 0 && !S_ISREG(status.st_mode))
        gf_fail(&error, "it is not a regular file");
    else if (g_regex_match_simple("\\.(key|jwks|pem)$", source->path, G_REGEX_RAW, 0))
        gf_fail(&error, "by its name it is a key, which gpufence never reads");
    else if (folder->bytes_loaded > GF_CONF_MAX_BYTES)
        gf_fail(&error, "the files pass gpufence's limit of %d MiB", GF_CONF_MAX_BYTES >> 20);
    else
        source->text = gf_file_read(path, GF_CONF_MAX_BYTES, &error);

    if (source->text)
        folder->bytes_loaded += strlen(source->text);
    gf_source_withhold_secrets(source);
    if (!error || g_error_matches(error, G_FILE_ERROR, G_FILE_ERROR_NOENT))
        return;
    source->failure = g_strdup(error->message);
    source->denied = g_error_matches(error, G_FILE_ERROR, G_FILE_ERROR_ACCES);
    if (source->denied)
        gf_snapshot_add_doubt(folder->snapshot, "cannot read %s: %s", source->path, error->message);
}

static GfSource *add_source(GfConfFolder *folder, GfRole role, const char *path)
{
    GfSource *source = gf_record_append(folder->snapshot->sources, &gf_source_type);
    source->role = role;
    source->path = source_path(folder, path);
    return source;
}

void gf_conf_folder_add(GfConfFolder *folder, GfRole role, const char *path, char *text)
{
    anchor(folder, path);
    g_autofree char *followed = text ? g_strdup(path) : follow_links(folder, path);
    GfSource *source = add_source(folder, role, followed);
    source->text = text;
    if (text)
        gf_source_withhold_secrets(source);
    else
        load(folder, source, followed);
}

void gf_conf_folder_complete(GfConfFolder *folder)
{
    gboolean present[GF_ROLE_COUNT] = {FALSE};
    GF_FOREACH (const GfSource, source, folder->snapshot->sources)
        present[source->role] = TRUE;

    for (GfRole role = 0; present[GF_ROLE_SLURM] && role < GF_ROLE_COUNT; role++) {
        g_autofree char *path =
            g_build_filename(folder->snapshot->directory, gf_role_names[role], NULL);
        g_autofree char *followed = follow_links(folder, path);
        if (present[role] ||
            (is_from_elsewhere(folder) && gf_conf_note_lost_link(folder->snapshot, followed)))
            continue;
        /* Among copies, a file that is absent may just not have been copied. */
        if (!folder->snapshot->copies || g_file_test(followed, G_FILE_TEST_EXISTS))
            gf_conf_folder_add(folder, role, path, NULL);
    }
}

static char *find_as_slurm_does(const GfConfFolder *folder, const GfSource *from, const char *name)
{
    if (g_path_is_absolute(name))
        return gf_root_path(folder->root, "%s", name);

    /* Up to 22.05 a name is relative to the including file, and from 23.02 to slurm.conf. */
    GfRelease release = gf_release_parse(folder->snapshot->release);
    g_autofree char *beside_main = g_build_filename(folder->snapshot->directory, name, NULL);
    if (!from->included_by || release >= GF_RELEASE(23, 2, 0) ||
        (release == GF_RELEASE_UNKNOWN && g_file_test(beside_main, G_FILE_TEST_EXISTS)))
        return g_steal_pointer(&beside_main);
    g_autofree char *including = g_canonicalize_filename(from->path, folder->snapshot->directory);
    g_autofree char *parent = g_path_get_dirname(including);
    return g_build_filename(parent, name, NULL);
}

/* Among copies, /etc/slurm/conf.d/nodes.conf may be conf.d/nodes.conf, or just nodes.conf. */
static char *find_copy(const GfConfFolder *folder, const char *name)
{
    for (const char *tail = strchr(name, '/'); tail; tail = strchr(tail + 1, '/')) {
        g_autofree char *named = g_build_filename(folder->snapshot->directory, tail, NULL);
        g_autofree char *path = follow_links(folder, named);
        if (g_file_test(path, G_FILE_TEST_IS_REGULAR))
            return g_steal_pointer(&path);
    }
    return NULL;
}

static char *find_included(const GfConfFolder *folder, const GfSource *from, const char *name,
                           const GPtrArray *reading)
{
    g_autofree char *named = find_as_slurm_does(folder, from, name);
    g_autofree char *path = follow_links(folder, named);
    g_autofree char *copy = folder->snapshot->copies ? find_copy(folder, name) : NULL;
    if (!copy)
        return g_steal_pointer(&path);
    if (!g_file_test(path, G_FILE_TEST_EXISTS))
        return g_steal_pointer(&copy);

    /* A copy beats this machine's own file, unless the file that includes it is its namesake. */
    g_autofree char *copy_name = source_path(folder, copy);
    if (g_path_is_absolute(name) && !gf_strings_contain(reading, copy_name))
        return g_steal_pointer(&copy);
    return g_steal_pointer(&path);
}

GfSource *gf_conf_folder_include(GfConfFolder *folder, const GfSource *from, const char *name,
                                 const GPtrArray *reading)
{
    g_autofree char *path = find_included(folder, from, name, reading);
    GfSource *source = add_source(folder, from->role, path);
    source->included_by = g_strdup(from->path);
    source->included_as = g_strdup(name);
    load(folder, source, path);
    if (source->text || source->failure)
        return source;
    if (is_from_elsewhere(folder))
        gf_conf_note_lost_link(folder->snapshot, path);
    else if (folder->snapshot->is_own_folder)
        source->failure = g_strdup("it does not exist");
    return source;
}
