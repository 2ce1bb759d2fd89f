#include "setup/record.h"

#include "base/text.h"
#include "report/diff.h"

#include <stdlib.h>
#include <string.h>

/* Format 2 adds the part "devices", so format 1 reads as it stands. */
#define FORMAT 2

// clang-format off
GF_DEFINE_RECORD(GfChange, gf_change, NULL,
    GF_FIELD_AMONG(GfChange, part, gf_part_names),
    GF_FIELD(GfChange, path, NAME, PRIVATE_PATH),
    GF_FIELD(GfChange, before, BYTES, PRIVATE_PROSE),
    GF_FIELD(GfChange, after, BYTES, PRIVATE_PROSE));

GF_DEFINE_RECORD(GfSetupRecord, gf_setup_record, NULL,
    GF_FIELD_OF(GfSetupRecord, changes, RECORDS, gf_change_type));
// clang-format on

GfSetupRecord *gf_setup_record_parse(const char *text, GError **error)
{
    if (!text)
        return gf_record_new(&gf_setup_record_type);
    g_autoptr(json_t) object = json_loads(text, 0, NULL);
    json_int_t format = json_integer_value(json_object_get(object, "format"));
    if (format >= 1 && format <= FORMAT)
        return gf_record_from_json(&gf_setup_record_type, object, error);
    gf_fail(error, "it is damaged, or a later gpufence wrote it");
    return NULL;
}

char *gf_setup_record_print(const GfSetupRecord *record)
{
    if (record->changes->len == 0)
        return NULL;
    g_autoptr(json_t) object = json_pack("{s:i}", "format", FORMAT);
    json_object_update_new(object, gf_record_to_json(&gf_setup_record_type, record));
    g_autofree char *text = json_dumps(object, JSON_INDENT(1));
    return g_strconcat(text, "\n", NULL);
}

/* The lines without their line ends, so that gaining one at the end of a file is no change. */
static char *bare_line(const GfSource *source, guint number)
{
    return g_strchomp(gf_span_text(gf_source_line(source, number)));
}

static char *key_of(const GfSource *source, guint number)
{
    g_autofree char *line = bare_line(source, number);
    return g_strstrip(g_ascii_strdown(line, (gssize)strcspn(line, "=")));
}

/*
 * Maps each line that an edit wrote to the line that it replaced, or to "". Setup changes values
 * and never keys, so a line with another key is a new one. If that leaves an old line over, undoing
 * would lose it, and the edit stays.
 */
static void list_reversals(GHashTable *reversals, const GfEdit *edit)
{
    g_autofree char *removed = gf_span_text(edit->span);
    g_autoptr(GfSource) before = gf_source_of_text(removed), after = gf_source_of_text(edit->text);
    g_autoptr(GPtrArray) formers = gf_strings_new();
    guint matched = 0, count = gf_source_line_count(before);
    for (guint i = 1; i <= gf_source_line_count(after); i++) {
        g_autofree char *key = key_of(after, i), *former_key = key_of(before, matched + 1);
        gboolean replaces = matched < count && g_str_equal(key, former_key);
        g_autofree char *former = replaces ? bare_line(before, ++matched) : NULL;
        g_ptr_array_add(formers, former ? g_strconcat(former, gf_source_newline(after), NULL)
                                        : g_strdup(""));
    }
    for (guint i = 0; matched == count && i < formers->len; i++)
        g_hash_table_insert(reversals, bare_line(after, i + 1), g_strdup(formers->pdata[i]));
}

static void undo_lines(const GfChange *change, GfDraft *draft)
{
    g_autoptr(GfSource) before = gf_source_of_text(change->before);
    g_autoptr(GfSource) after = gf_source_of_text(change->after);
    g_autoptr(GPtrArray) made = gf_edits_between(before, after);
    g_autoptr(GHashTable) reversals =
        g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    GF_FOREACH (const GfEdit, edit, made)
        list_reversals(reversals, edit);

    /* From the end, to know whether a [group] has been given keys that are not ours. */
    g_autoptr(GPtrArray) edits = gf_edits_new();
    gboolean has_keys = FALSE;
    for (guint i = gf_source_line_count(draft->source); i > 0; i--) {
        g_autofree char *line = bare_line(draft->source, i);
        const char *former = g_hash_table_lookup(reversals, line);
        gboolean is_group = *line == '[', is_undone = former && *line && !(is_group && has_keys);
        has_keys = !is_group && (has_keys || strchr(is_undone ? former : line, '='));
        if (is_undone) {
            gf_edits_add(edits, gf_source_line(draft->source, i), former);
            g_hash_table_remove(reversals, line);
        }
    }
    g_autoptr(GPtrArray) sorted = g_ptr_array_new();
    if (edits->len == 0)
        return;
    gf_diff_reconcile(edits, sorted);
    gf_draft_set(draft, gf_diff_apply(draft->source, sorted));
    if (!change->before && !*draft->source->text)
        gf_draft_set(draft, NULL);
}

void gf_change_undo(const GfChange *change, GfDraft *draft)
{
    if (g_strcmp0(draft->source->text, change->after) == 0)
        gf_draft_set(draft, g_strdup(change->before));
    else if (!g_str_has_suffix(change->path, ".json"))
        undo_lines(change, draft);
}
