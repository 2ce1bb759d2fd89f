#include "model/gres.h"

#include "base/numbers.h"
#include "base/text.h"

#include <string.h>

/* Far above any real count, and low enough that sums of them cannot overflow. */
#define MAX_COUNT (G_GINT64_CONSTANT(1) << 40)

static void gres_free(gpointer data)
{
    GfGres *gres = data;
    g_free(gres->name);
    g_free(gres->type);
    g_free(gres->shares);
    g_clear_pointer(&gres->indexes, g_array_unref);
    g_clear_pointer(&gres->sockets, g_array_unref);
    g_free(gres);
}

/* How many times `suffix` multiplies by 1024 or 1000: 1 for K, 2 for M. 0 if it is no unit. */
static guint unit_power(const char *suffix)
{
    static const char units[] = "kmgtp";
    const char *unit = *suffix ? strchr(units, g_ascii_tolower(*suffix)) : NULL;
    if (!unit || (suffix[1] && !gf_text_list_has("b,ib", suffix + 1)))
        return 0;
    return (guint)(unit - units) + 1;
}

gint64 gf_gres_parse_count(const char *text)
{
    if (!g_ascii_isdigit(*text))
        return GF_UNKNOWN;
    char *suffix;
    guint64 count = g_ascii_strtoull(text, &suffix, 10);
    guint power = unit_power(suffix);
    if (*suffix && power == 0)
        return GF_UNKNOWN;
    count = MIN(count, MAX_COUNT);
    for (; power > 0; power--)
        count = MIN(count * (g_ascii_tolower(suffix[1]) == 'b' ? 1000 : 1024), MAX_COUNT);
    return (gint64)count;
}

/* Reads "2/4,0/4,-/4": the shares held of each GPU. */
static GArray *parse_shares(const char *text)
{
    GArray *indexes = gf_numbers_new();
    g_auto(GStrv) shares = g_strsplit(text, ",", -1);
    for (char **share = shares; *share; share++)
        if (g_ascii_isdigit(**share) && g_ascii_strtoull(*share, NULL, 10) > 0)
            gf_numbers_add(indexes, share - shares);
    return indexes;
}

static void parse_detail(GfGres *gres, const char *detail, gboolean has_count)
{
    if (g_str_has_prefix(detail, "IDX:")) {
        const char *list = detail + strlen("IDX:");
        gres->indexes = gf_numbers_parse(g_str_equal(list, "N/A") ? "" : list);
        if (gres->indexes && !has_count)
            gres->count = gres->indexes->len;
    } else if (g_str_has_prefix(detail, "CNT:")) {
        gres->count = MAX(gf_gres_parse_count(detail + strlen("CNT:")), 0);
    } else if (g_str_has_prefix(detail, "S:")) {
        gres->sockets = gf_numbers_parse(detail + strlen("S:"));
    } else if (strchr(detail, '/')) {
        gres->indexes = parse_shares(detail);
        gres->shares = g_strdup(detail);
    }
}

/* Cuts a final "(...)" off `item`, and returns what was inside. */
static const char *cut_detail(char *item)
{
    char *open = strrchr(item, '(');
    if (!open || g_str_has_prefix(open, "(null)"))
        return NULL;
    *open++ = '\0';
    open[strcspn(open, ")")] = '\0';
    return open;
}

static gboolean parse_item(GfGres *gres, char *item, GError **error)
{
    const char *detail = cut_detail(item);
    if (g_str_has_prefix(item, "gres:") || g_str_has_prefix(item, "gres/"))
        item += strlen("gres:");

    g_auto(GStrv) fields = g_strsplit_set(item, ":=", -1);
    guint count = g_strv_length(fields);
    gres->name = g_strdup(count ? fields[0] : "");
    gres->count = 1;
    gboolean has_count = count > 1 && g_ascii_isdigit(*fields[count - 1]);
    if (has_count && (gres->count = gf_gres_parse_count(fields[--count])) == GF_UNKNOWN)
        return gf_fail(error, "a last field that starts with a digit must be a count");

    for (guint i = 1; i < count; i++) {
        if (g_ascii_strcasecmp(fields[i], "no_consume") == 0)
            gres->no_consume = TRUE;
        else if (!gres->type && *fields[i] && !g_str_equal(fields[i], "(null)"))
            gres->type = g_strdup(fields[i]);
    }
    if (detail)
        parse_detail(gres, detail, has_count);
    return TRUE;
}

/* The length of the first item: up to a comma outside parentheses. */
static size_t item_length(const char *text)
{
    size_t length = 0;
    for (gboolean inside = FALSE; text[length] && (inside || text[length] != ','); length++)
        if (text[length] == '(' || text[length] == ')')
            inside = text[length] == '(';
    return length;
}

GPtrArray *gf_gres_parse(const char *text, GError **error)
{
    g_autoptr(GPtrArray) items = g_ptr_array_new_with_free_func(gres_free);
    if (!text || g_str_equal(text, "(null)") || g_str_equal(text, "N/A"))
        text = "";

    while (*text) {
        size_t length = item_length(text);
        g_autofree char *item = g_strndup(text, length);
        text += length + (text[length] == ',');
        if (length == 0)
            continue;
        GfGres *gres = g_new0(GfGres, 1);
        g_ptr_array_add(items, gres);
        if (!parse_item(gres, item, error))
            return NULL;
    }
    return g_steal_pointer(&items);
}

GPtrArray *gf_gres_items(const char *text)
{
    GPtrArray *items = gf_gres_parse(text, NULL);
    return items ? items : g_ptr_array_new();
}

char *gf_gres_format(const GPtrArray *items)
{
    GString *text = g_string_new(NULL);
    GF_FOREACH (const GfGres, gres, items)
        g_string_append_printf(text, "%s%s%s%s%s:%" PRId64, text->len ? "," : "", gres->name,
                               gres->type ? ":" : "", gres->type ? gres->type : "",
                               gres->no_consume ? ":no_consume" : "", gres->count);
    return g_string_free(text, FALSE);
}

gint64 gf_gres_count(const GPtrArray *items, const char *name)
{
    gint64 total = 0;
    GF_FOREACH (const GfGres, gres, items)
        if (g_str_equal(gres->name, name))
            total = MIN(total + gres->count, MAX_COUNT);
    return total;
}

gint64 gf_gres_count_type(const GPtrArray *items, const char *name, const char *type)
{
    g_autoptr(GPtrArray) chosen = g_ptr_array_new();
    GF_FOREACH (GfGres, item, items)
        if (!type || (item->type && g_ascii_strcasecmp(item->type, type) == 0))
            g_ptr_array_add(chosen, item);
    return gf_gres_count(chosen, name);
}

gint64 gf_gres_count_in(const char *text, const char *name)
{
    g_autoptr(GPtrArray) items = gf_gres_items(text);
    return gf_gres_count(items, name);
}

gboolean gf_gres_is_shared(const char *name)
{
    return g_str_equal(name, "shard") || g_str_equal(name, "mps");
}

gint64 gf_gres_count_shared(const GPtrArray *items)
{
    return gf_gres_count(items, "shard") + gf_gres_count(items, "mps");
}

GArray *gf_gres_gpu_indexes(const GPtrArray *items, gboolean shared)
{
    g_autoptr(GArray) indexes = gf_numbers_new();
    GF_FOREACH (const GfGres, gres, items) {
        if (shared ? !gf_gres_is_shared(gres->name) : !g_str_equal(gres->name, "gpu"))
            continue;
        if (gres->count == 0)
            continue;
        if (!gres->indexes || gres->indexes->len == 0 || indexes->len > GF_NUMBERS_LIMIT)
            return NULL;
        g_array_append_vals(indexes, gres->indexes->data, gres->indexes->len);
    }
    gf_numbers_sort(indexes);
    return g_steal_pointer(&indexes);
}

gint64 gf_gres_count_gpus_in_parts(const GPtrArray *used)
{
    gint64 count = 0;
    GF_FOREACH (const GfGres, gres, used) {
        if (!gf_gres_is_shared(gres->name) || gres->count == 0)
            continue;
        if (!gres->indexes || gres->indexes->len == 0)
            return GF_UNKNOWN;
        count += gres->indexes->len;
    }
    return count;
}

GArray *gf_gres_find_gpus_in_parts(const GPtrArray *used)
{
    int types = 0;
    GF_FOREACH (const GfGres, gres, used)
        types += gf_gres_is_shared(gres->name);
    return types > 1 ? NULL : gf_gres_gpu_indexes(used, TRUE);
}

/* A TRES list may count the same GPUs twice: as gres/gpu, and again as gres/gpu:a100. */
gint64 gf_gres_count_shards_of(const GPtrArray *items, gint64 idx, gint64 *total)
{
    gint64 held = 0;
    GF_FOREACH (const GfGres, gres, items) {
        if (!g_str_equal(gres->name, "shard") || !gres->indexes ||
            !gf_numbers_contain(gres->indexes, idx))
            continue;
        g_autoptr(GPtrArray) numbers = gf_text_words(gres->shares, ",/");
        if (2 * idx + 1 < numbers->len) {
            held += gf_text_number(numbers->pdata[2 * idx]);
            *total = gf_text_number(numbers->pdata[2 * idx + 1]);
        } else if (gres->indexes->len == 1) {
            held += gres->count;
        } else {
            return GF_UNKNOWN;
        }
    }
    return held > 0 && held <= G_MAXUINT32 ? held : GF_UNKNOWN;
}

char *gf_tres_to_gres(const char *tres)
{
    g_autoptr(GPtrArray) items = g_ptr_array_new();
    g_autoptr(GPtrArray) typed = g_ptr_array_new();
    g_autoptr(GHashTable) totals = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_auto(GStrv) entries = g_strsplit(tres ? tres : "", ",", -1);
    for (char **entry = entries; *entry; entry++) {
        if (!g_str_has_prefix(*entry, "gres/"))
            continue;
        char *item = *entry + strlen("gres/");
        size_t name_length = strcspn(item, ":=");
        gboolean is_total = item[name_length] == '=';
        if (is_total)
            g_hash_table_add(totals, g_strndup(item, name_length));
        g_ptr_array_add(is_total ? items : typed, g_strdelimit(item, "=", ':'));
    }
    GF_FOREACH (char, item, typed) {
        g_autofree char *name = g_strndup(item, strcspn(item, ":"));
        if (!g_hash_table_contains(totals, name))
            g_ptr_array_add(items, item);
    }
    return items->len ? gf_strings_join(items, ",") : NULL;
}

gint64 gf_tres_memory(const char *tres)
{
    g_auto(GStrv) entries = g_strsplit(tres ? tres : "", ",", -1);
    for (char **entry = entries; *entry; entry++)
        if (g_str_has_prefix(*entry, "mem="))
            return gf_memory_parse(*entry + strlen("mem="));
    return GF_UNKNOWN;
}

gint64 gf_memory_parse(const char *text)
{
    if (!g_ascii_isdigit(*text))
        return GF_UNKNOWN;
    char *suffix;
    double kibibytes = g_ascii_strtod(text, &suffix);
    guint power = *suffix ? unit_power(suffix) : unit_power("M");
    if (power == 0)
        return GF_UNKNOWN;
    while (--power > 0)
        kibibytes *= 1024;
    return kibibytes / 1024 <= G_MAXUINT32 ? (gint64)(kibibytes / 1024) : GF_UNKNOWN;
}

char *gf_memory_format(gint64 mebibytes)
{
    if (mebibytes == GF_UNKNOWN)
        return g_strdup("-");
    return mebibytes % 1024 ? g_strdup_printf("%" PRId64 "M", mebibytes)
                            : g_strdup_printf("%" PRId64 "G", mebibytes / 1024);
}
