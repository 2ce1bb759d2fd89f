/* Edits gpufence.conf by line, as GKeyFile would not write it back the way it was typed. */
#include "setup/parts.h"

#include "base/text.h"
#include "conf/settings-file.h"

#include <string.h>

/* The numbers of the group's last heading, and of the last line that sets the key; else 0. */
static void find_lines(const GfDraft *draft, const char *heading, const char *key, guint *group_at,
                       guint *key_at)
{
    gboolean is_inside = FALSE;
    *group_at = *key_at = 0;
    for (guint i = 1; i <= gf_source_line_count(draft->source); i++) {
        g_autofree char *typed = gf_draft_line(draft, i);
        char *line = g_strstrip((char *)gf_text_skip_mark(typed));
        if (*line == '[' && (is_inside = g_str_has_prefix(line, heading)))
            *group_at = i;
        line[strcspn(line, "=")] = '\0';
        if (is_inside && g_str_equal(g_strchomp(line), key))
            *key_at = i;
    }
}

/* With the blanks before it. */
static char *find_comment(const GfDraft *draft, guint number)
{
    g_autofree char *line = g_strchomp(gf_draft_line(draft, number));
    const char *start = strchrnul(line, '#');
    while (*start && start > line && g_ascii_isspace(start[-1]))
        start--;
    return g_strdup(start);
}

gboolean gf_plan_set(GfPlan *plan, const char *group, const char *key, const char *value,
                     GError **error)
{
    GfDraft *draft = gf_plan_open(plan, GF_SETTINGS_PATH, error);
    if (!draft)
        return FALSE;
    g_autofree char *heading = g_strdup_printf("[%s]", group);
    guint group_at, key_at;
    find_lines(draft, heading, key, &group_at, &key_at);
    for (; !value && key_at; find_lines(draft, heading, key, &group_at, &key_at))
        gf_draft_drop_line(draft, key_at);
    if (!value)
        return TRUE;

    const char *newline = gf_source_newline(draft->source);
    g_autofree char *comment = key_at ? find_comment(draft, key_at) : g_strdup("");
    g_autofree char *lines = g_strdup_printf("%s%s%s = %s%s%s", group_at ? "" : heading,
                                             group_at ? "" : newline, key, value, comment, newline);
    GfSpan span = group_at ? gf_source_line(draft->source, key_at ? key_at : group_at)
                           : gf_source_end(draft->source);
    if (!key_at)
        span.start = span.end;
    gf_draft_replace(draft, span, lines);
    return TRUE;
}
