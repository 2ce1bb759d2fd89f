#include "model/anonymize/pseudonyms.h"

#include "base/text.h"
#include "model/hostlist.h"
#include "model/node/expected.h"
#include "model/reason.h"
#include "model/source.h"

#include <string.h>

struct GfPseudonyms {
    GHashTable *by_stem; /* stem -> name -> number */
};

GfPseudonyms *gf_pseudonyms_new(void)
{
    GfPseudonyms *pseudonyms = g_new(GfPseudonyms, 1);
    pseudonyms->by_stem =
        g_hash_table_new_full(g_str_hash, g_str_equal, NULL, (GDestroyNotify)g_hash_table_unref);
    return pseudonyms;
}

void gf_pseudonyms_free(GfPseudonyms *pseudonyms)
{
    if (!pseudonyms)
        return;
    g_hash_table_unref(pseudonyms->by_stem);
    g_free(pseudonyms);
}

static guint number_of(GfPseudonyms *pseudonyms, const char *stem, const char *name)
{
    GHashTable *numbers = g_hash_table_lookup(pseudonyms->by_stem, stem);
    if (!numbers) {
        numbers = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
        g_hash_table_insert(pseudonyms->by_stem, (gpointer)stem, numbers);
    }
    if (!g_hash_table_contains(numbers, name))
        g_hash_table_insert(numbers, g_strdup(name),
                            GUINT_TO_POINTER(g_hash_table_size(numbers) + 1));
    return GPOINTER_TO_UINT(g_hash_table_lookup(numbers, name));
}

char *gf_pseudonym(GfPseudonyms *pseudonyms, const char *stem, const char *name)
{
    return g_strdup_printf("%s%u", stem, number_of(pseudonyms, stem, name));
}

gint64 gf_pseudonym_for_uid(GfPseudonyms *pseudonyms, gint64 uid)
{
    if (uid == GF_UNKNOWN || gf_uid_is_system(uid))
        return uid;
    g_autofree char *name = g_strdup_printf("%" PRId64, uid);
    return GF_FIRST_USER_UID + number_of(pseudonyms, "uid", name);
}

/* A list of nodes may also hold feature{NAME}, switch{NAME} and their kin. */
static char *rename_node(GfPseudonyms *pseudonyms, const char *name)
{
    g_auto(GStrv) call = strchr(name, '{') ? g_strsplit_set(name, "{}", 3) : NULL;
    if (call && gf_text_list_has("feature,switch,switchwith,block,blockwith,ring,ringwith,torus,"
                                 "toruswith",
                                 call[0])) {
        g_autofree char *renamed =
            gf_pseudonym(pseudonyms, g_str_equal(call[0], "feature") ? "feature" : "node", call[1]);
        return g_strconcat(call[0], "{", renamed, "}", NULL);
    }
    return gf_text_list_has("ALL,DEFAULT", name) ? g_strdup(name)
                                                 : gf_pseudonym(pseudonyms, "node", name);
}

static char *rename_nodes(GfPseudonyms *pseudonyms, const char *list)
{
    g_autoptr(GPtrArray) names = gf_hostlist_expand(list, NULL);
    if (!names)
        return g_strdup("invalid[");
    g_autoptr(GPtrArray) renamed = gf_strings_new();
    GF_FOREACH (const char, name, names)
        g_ptr_array_add(renamed, rename_node(pseudonyms, name));
    return gf_hostlist_fold(renamed);
}

static char *rename_features(GfPseudonyms *pseudonyms, const char *list)
{
    g_auto(GStrv) features = g_strsplit(list, ",", -1);
    g_autoptr(GPtrArray) renamed = gf_strings_new();
    for (char **feature = features; *feature; feature++)
        g_ptr_array_add(renamed, gf_pseudonym(pseudonyms, "feature", *feature));
    return gf_strings_join(renamed, ",");
}

static char *rename_path(GfPseudonyms *pseudonyms, const char *path)
{
    if (g_str_has_prefix(path, "/dev/") || g_strv_contains(gf_role_names, path))
        return g_strdup(path);
    g_autofree char *name = g_path_get_basename(path);
    g_autofree char *renamed = gf_pseudonym(pseudonyms, "path", path);
    if (g_strv_contains(gf_role_names, name))
        return g_build_filename(renamed, name, NULL);
    return g_steal_pointer(&renamed);
}

static char *rename_gpu(GfPseudonyms *pseudonyms, const char *name)
{
    if (g_str_has_prefix(name, "/dev/") || strchr(name, ':'))
        return g_strdup(name);
    g_autofree char *lower = g_ascii_strdown(name, -1);
    return gf_pseudonym(pseudonyms, "GPU-", lower);
}

static char *rename_unless(gboolean is_common, GfPseudonyms *pseudonyms, const char *stem,
                           const char *name)
{
    return is_common ? g_strdup(name) : gf_pseudonym(pseudonyms, stem, name);
}

char *gf_pseudonym_for(GfPseudonyms *pseudonyms, GfPrivacy privacy, const char *value)
{
    switch (privacy) {
    case GF_PUBLIC:
        return g_strdup(value);
    case GF_PRIVATE_NODES:
        return rename_nodes(pseudonyms, value);
    case GF_PRIVATE_USER:
        return rename_unless(g_str_equal(value, "root"), pseudonyms, "user", value);
    case GF_PRIVATE_PARTITION:
        return rename_unless(gf_text_list_has("DEFAULT", value), pseudonyms, "partition", value);
    case GF_PRIVATE_FEATURES:
        return rename_features(pseudonyms, value);
    case GF_PRIVATE_GPU:
        return rename_gpu(pseudonyms, value);
    case GF_PRIVATE_CONTAINER:
        return gf_pseudonym(pseudonyms, "ctr", value);
    case GF_PRIVATE_PROGRAM:
        return rename_unless(gf_expected_name(value) || g_str_equal(value, "slurmd.service"),
                             pseudonyms, "program", value);
    case GF_PRIVATE_PATH:
        return rename_path(pseudonyms, value);
    case GF_PRIVATE_REASON:
        return gf_reason_anonymize(value);
    case GF_PRIVATE_PROSE:
        return g_strdup("something could not be read (the details are withheld)");
    }
    g_assert_not_reached();
}
