#include "slurm/sacct/sacct-layout.h"

#include "base/text.h"

#include <string.h>

#define LEAST_FIELDS 5
#define MAX_HEADER 16384

/* For each field, the columns that can give it, the best first. */
static const char *const column_names[GF_SACCT_FIELD_COUNT][3] = {
    [GF_SACCT_ID] = {"JobID", "JobIDRaw"},
    [GF_SACCT_START] = {"Start"},
    [GF_SACCT_NODES] = {"NodeList"},
    [GF_SACCT_ALLOCATED] = {"AllocTRES"},
    [GF_SACCT_END] = {"End"},
    [GF_SACCT_ELAPSED] = {"ElapsedRaw", "Elapsed"},
    [GF_SACCT_ELIGIBLE] = {"Eligible", "Submit"},
    [GF_SACCT_REQUESTED] = {"ReqTRES"},
    [GF_SACCT_USER] = {"User", "UID"},
    [GF_SACCT_PARTITION] = {"Partition"},
    [GF_SACCT_ACCOUNT] = {"Account"},
    [GF_SACCT_USAGE] = {"TRESUsageInTot"},
    [GF_SACCT_TOTAL_CPU] = {"TotalCPU"},
    [GF_SACCT_LIMIT] = {"TimelimitRaw", "Timelimit"},
    [GF_SACCT_STATE] = {"State"},
};

static const char free_text_columns[] =
    "JobName,Comment,AdminComment,SystemComment,Constraints,SubmitLine,WorkDir,WCKey,Container,"
    "Extra,StdIn,StdOut,StdErr";

void gf_sacct_layout_clear(GfSacctLayout *layout)
{
    g_clear_pointer(&layout->delimiter, g_free);
    g_clear_pointer(&layout->widths, g_array_unref);
    g_clear_pointer(&layout->free_text, g_array_unref);
}

static const char *skip_while(const char *text, gboolean in_name)
{
    while (*text && (g_ascii_isalnum(*text) != 0) == in_name)
        text++;
    return text;
}

static GPtrArray *split_names(const char *line)
{
    GPtrArray *names = gf_strings_new();
    while (*(line = skip_while(line, FALSE))) {
        const char *end = skip_while(line, TRUE);
        g_ptr_array_add(names, g_strndup(line, (gsize)(end - line)));
        line = end;
    }
    return names;
}

static gint find_column(const GPtrArray *names, GfSacctField field)
{
    for (const char *const *wanted = column_names[field]; *wanted; wanted++)
        GF_FOREACH (const char, name, names)
            if (g_ascii_strcasecmp(name, *wanted) == 0)
                return (gint)name_index;
    return GF_UNKNOWN;
}

gboolean gf_sacct_is_header(const char *line)
{
    /* The command that made the output has the names too, and may have been pasted with it. */
    if (strlen(line) > MAX_HEADER || strpbrk(line, "=0123456789") || strstr(line, "sacct"))
        return FALSE;
    g_autoptr(GPtrArray) names = split_names(line);
    guint known = 0;
    for (GfSacctField field = 0; field < GF_SACCT_ACCOUNT; field++)
        known += find_column(names, field) != GF_UNKNOWN;
    return known >= (find_column(names, GF_SACCT_ID) == GF_UNKNOWN ? 4 : 2);
}

char *gf_sacct_guess_delimiter(const char *line)
{
    if (!strstr(line, "cpu="))
        return NULL;
    g_autoptr(GRegex) time = g_regex_new(
        "(?:\\d{4}-\\d\\d-\\d\\dT\\d\\d:\\d\\d:\\d\\d|\\b\\d{10})(\\|#?|[;\\t,])", 0, 0, NULL);
    g_autofree char *valid = g_utf8_make_valid(line, -1);
    g_autoptr(GMatchInfo) match = NULL;
    if (!g_regex_match(time, valid, 0, &match))
        return NULL;
    g_autofree char *delimiter = g_match_info_fetch(match, 1);
    g_auto(GStrv) fields = g_strsplit(line, delimiter, LEAST_FIELDS);
    return g_strv_length(fields) == LEAST_FIELDS ? g_steal_pointer(&delimiter) : NULL;
}

static gboolean take_names(GfSacctLayout *layout, const GPtrArray *names, GError **error)
{
    layout->count = names->len;
    layout->free_text = g_array_new(FALSE, FALSE, sizeof(guint));
    GF_FOREACH (const char, name, names)
        if (gf_text_list_has(free_text_columns, name))
            g_array_append_val(layout->free_text, name_index);

    g_autoptr(GPtrArray) missing = g_ptr_array_new();
    for (GfSacctField field = GF_SACCT_FIELD_COUNT; field-- > 0;) {
        layout->columns[field] = find_column(names, field);
        if (layout->columns[field] == GF_UNKNOWN && field <= GF_SACCT_END &&
            (field != GF_SACCT_END || layout->columns[GF_SACCT_ELAPSED] == GF_UNKNOWN))
            g_ptr_array_insert(missing, 0, (gpointer)column_names[field][0]);
    }
    g_autofree char *list = gf_strings_join(missing, ", ");
    return missing->len == 0 ||
           gf_fail(error, "it lacks the column%s %s; save it with `" GF_SACCT_COMMAND "`",
                   gf_plural(missing->len), list);
}

gboolean gf_sacct_layout_from_header(GfSacctLayout *layout, const char *header, GError **error)
{
    gf_sacct_layout_clear(layout);
    const char *start = skip_while(skip_while(header, FALSE), TRUE);
    g_autofree char *between = g_strndup(start, (gsize)(skip_while(start, FALSE) - start));
    g_strdelimit(between, "\"", ' ');
    if (strchr(between, '\t'))
        layout->delimiter = g_strdup("\t");
    else if (*g_strstrip(between))
        layout->delimiter = g_steal_pointer(&between);
    g_autoptr(GPtrArray) names = layout->delimiter ? g_ptr_array_new() : split_names(header);
    g_autofree char *copy = g_strchomp(g_strdup(header));
    if (layout->delimiter)
        gf_sacct_split(layout, copy, names);
    GF_FOREACH (char, name, names)
        g_strstrip(name);
    if (!*(char *)names->pdata[names->len - 1])
        g_ptr_array_set_size(names, (gint)names->len - 1);
    return take_names(layout, names, error);
}

gboolean gf_sacct_layout_from_names(GfSacctLayout *layout, const char *names, const char *delimiter,
                                    GError **error)
{
    gf_sacct_layout_clear(layout);
    layout->delimiter = g_strdup(delimiter);
    g_autoptr(GPtrArray) list = gf_text_words(names, ", ");
    GF_FOREACH (char, name, list)
        name[strcspn(name, "%")] = '\0';
    return take_names(layout, list, error);
}

gboolean gf_sacct_layout_take_rule(GfSacctLayout *layout, const char *line)
{
    if (layout->delimiter || layout->widths || *line != '-' || line[strspn(line, "- ")])
        return FALSE;
    g_autoptr(GPtrArray) rules = gf_text_words(line, " ");
    layout->widths = g_array_new(FALSE, FALSE, sizeof(guint));
    GF_FOREACH (const char, rule, rules)
        g_array_append_vals(layout->widths, &(guint){(guint)strlen(rule)}, 1);
    return TRUE;
}

static void split_by_widths(const GArray *widths, char *line, GPtrArray *cells)
{
    for (guint i = 0; i < widths->len; i++) {
        char *cell = line;
        line += strnlen(line, g_array_index(widths, guint, i));
        if (*line && *line != ' ')
            return;
        if (*line)
            *line++ = '\0';
        g_ptr_array_add(cells, g_strstrip(cell));
    }
}

/* Whether the entry at `next` belongs to the TRES list before it. sacct sorts them by name. */
static gboolean continues_tres(const char *previous, const char *next)
{
    size_t before = strcspn(previous, "=,"), after = strcspn(next, "=,");
    if (previous[before] != '=' || next[after] != '=')
        return FALSE;
    return !g_str_has_prefix(next, "billing=") &&
           (!g_str_has_prefix(next, "cpu=") || g_str_has_prefix(previous, "billing="));
}

/*
 * sacct --delimiter=, quotes nothing, so host lists and TRES lists have to be told by their form.
 */
static char *find_comma(char *cell)
{
    const char *entry = cell;
    for (char *at = cell; *(at += strcspn(at, ",[")); at++) {
        if (*at == '[') {
            at += strspn(at + 1, "0123456789,-");
        } else if (continues_tres(entry, at + 1)) {
            entry = at + 1;
        } else {
            return at;
        }
    }
    return NULL;
}

/* A spreadsheet's quotes: the closing one of a cell that starts with one, or NULL. */
static char *find_closing_quote(char *cell, const char *delimiter)
{
    for (char *at = *cell == '"' ? cell : NULL; at && (at = strchr(at + 1, '"')); at++)
        if (at[1] != '"')
            return !at[1] || g_str_has_prefix(at + 1, delimiter) ? at : NULL;
    return NULL;
}

void gf_sacct_split(const GfSacctLayout *layout, char *line, GPtrArray *cells)
{
    const char *delimiter = layout->delimiter ? layout->delimiter : " ";
    g_ptr_array_set_size(cells, 0);
    if (layout->widths) {
        split_by_widths(layout->widths, line, cells);
        return;
    }
    gboolean is_comma = g_str_equal(delimiter, ",");
    size_t length = strlen(delimiter);
    for (char *cell = line, *end; cell; cell = end ? end + length : NULL) {
        char *quote = find_closing_quote(cell, delimiter);
        if (quote) {
            end = quote[1] ? quote + 1 : NULL;
            *quote = '\0';
            cell++;
        } else {
            end = is_comma ? find_comma(cell) : strstr(cell, delimiter);
        }
        if (end)
            *end = '\0';
        g_ptr_array_add(cells, cell);
    }
}

GfSacctRecord gf_sacct_pick(const GfSacctLayout *layout, const GPtrArray *cells, guint wide)
{
    GfSacctRecord record = {0};
    for (GfSacctField field = 0; field < GF_SACCT_FIELD_COUNT; field++) {
        guint column = (guint)layout->columns[field];
        if (layout->columns[field] != GF_UNKNOWN)
            record.fields[field] =
                g_strstrip(cells->pdata[column + (column > wide ? cells->len - layout->count : 0)]);
    }
    return record;
}
