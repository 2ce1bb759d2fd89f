#include "report/diff.h"

#include "base/numbers.h"
#include "base/text.h"
#include "model/secrets.h"

#include <string.h>

#define CONTEXT 3

/*
 * The lines from `first` up to `end` become `text`. With none of them, it goes in before `first`.
 */
typedef struct {
    guint first, end;
    GString *text;
} Change;

static void change_clear(gpointer data)
{
    g_string_free(((Change *)data)->text, TRUE);
}

static gboolean lacks_last_newline(const GfSource *source)
{
    guint length = gf_source_end(source).start;
    return length > 0 && source->text[length - 1] != '\n';
}

static gboolean is_at_end(const GfEdit *edit)
{
    return edit->span.start == gf_source_end(edit->span.source).start;
}

static gboolean adds_lines(const GfEdit *edit)
{
    return edit->span.start == edit->span.end && g_str_has_suffix(edit->text, "\n");
}

static Change lines_touched(const GfSource *source, const GfEdit *edit)
{
    guint first = gf_source_line_at(source, edit->span.start);
    if (!adds_lines(edit))
        return (Change){
            first, gf_source_line_at(source, MAX(edit->span.end, edit->span.start + 1) - 1) + 1,
            NULL};
    if (!is_at_end(edit))
        return (Change){first, first, NULL};
    guint past_last = gf_source_line_count(source) + 1;
    return (Change){lacks_last_newline(source) ? first : past_last, past_last, NULL};
}

static void append_between(GString *text, const GfSource *source, guint start, guint end)
{
    if (end > start)
        g_string_append_len(text, source->text + start, end - start);
}

static GArray *list_changes(const GfSource *source, const GPtrArray *edits)
{
    GArray *changes = g_array_new(FALSE, FALSE, sizeof(Change));
    g_array_set_clear_func(changes, change_clear);
    for (guint i = 0; i < edits->len;) {
        Change change = lines_touched(source, edits->pdata[i]);
        change.text = g_string_new(NULL);
        guint copied = gf_source_line(source, change.first).start;
        do {
            const GfEdit *edit = edits->pdata[i++];
            append_between(change.text, source, copied, edit->span.start);
            if (adds_lines(edit) && change.text->len > 0 &&
                change.text->str[change.text->len - 1] != '\n')
                g_string_append(change.text, gf_source_newline(source));
            g_string_append(change.text, edit->text);
            copied = edit->span.end;
            change.end = MAX(change.end, lines_touched(source, edit).end);
        } while (i < edits->len && lines_touched(source, edits->pdata[i]).first < change.end);
        append_between(change.text, source, copied, gf_source_line(source, change.end).start);
        g_array_append_val(changes, change);
    }
    return changes;
}

/* Returns how many lines that was. */
static guint append_marked(GString *out, char mark, const char *text)
{
    guint count = 0;
    for (; *text; count++) {
        size_t length = strcspn(text, "\n");
        g_string_append_c(out, mark);
        g_string_append_len(out, text, (gssize)length);
        g_string_append(out, text[length] ? "\n" : "\n\\ No newline at end of file\n");
        text += length + (text[length] == '\n');
    }
    return count;
}

static guint append_lines(GString *out, char mark, const GfSource *source, guint first, guint end)
{
    g_autofree char *text = gf_span_text(
        (GfSpan){source, gf_source_line(source, first).start, gf_source_line(source, end).start});
    return append_marked(out, mark, text);
}

typedef struct {
    GString *out;
    const GfSource *source;
    const GArray *secret_lines;
    int shift; /* how many lines the earlier hunks have added */
} Printer;

static gboolean has_secret(const Printer *printer, guint first, guint end)
{
    for (guint number = first; number < end; number++)
        if (gf_numbers_contain(printer->secret_lines, number))
            return TRUE;
    return FALSE;
}

/* The context stops short of a line with a secret. */
static void find_context(const Printer *printer, guint *first, guint *end)
{
    guint past_last = gf_source_line_count(printer->source) + 1, before = 0, after = 0;
    while (after < CONTEXT && *end < past_last && !has_secret(printer, *end, *end + 1)) {
        after++;
        (*end)++;
    }
    /* patch(1) takes less context after than before to mean the end of the file. */
    guint most = *end < past_last ? after : CONTEXT;
    while (before<most && * first> 1 && !has_secret(printer, *first - 1, *first)) {
        before++;
        (*first)--;
    }
}

static void append_hunk(Printer *printer, const Change *changes, guint count)
{
    const GfSource *source = printer->source;
    guint first = changes[0].first, end = changes[count - 1].end;
    find_context(printer, &first, &end);
    g_autoptr(GString) body = g_string_new(NULL);
    guint at = first, new_count = 0;
    for (guint i = 0; i < count; i++) {
        new_count += append_lines(body, ' ', source, at, changes[i].first);
        append_lines(body, '-', source, changes[i].first, changes[i].end);
        new_count += append_marked(body, '+', changes[i].text->str);
        at = changes[i].end;
    }
    new_count += append_lines(body, ' ', source, at, end);

    guint old_count = end - first;
    g_string_append_printf(printer->out, "@@ -%u,%u +%d,%u @@\n%s", old_count ? first : first - 1,
                           old_count, (int)first + printer->shift - (new_count == 0), new_count,
                           body->str);
    printer->shift += (int)new_count - (int)old_count;
}

/* Lines cannot follow one that has no line end unless the patch shows it, but they can precede it.
 */
static void move_before_last_line(const Printer *printer, Change *change)
{
    guint last = gf_source_line_count(printer->source);
    if (change->first != last || change->end == last || !lacks_last_newline(printer->source) ||
        !has_secret(printer, last, last + 1))
        return;
    g_autofree char *line = gf_span_text(gf_source_line(printer->source, last));
    g_autofree char *ended = g_strconcat(line, gf_source_newline(printer->source), NULL);
    g_autofree char *above =
        last > 1 ? gf_span_text(gf_source_line(printer->source, last - 1)) : NULL;
    if (!g_str_has_prefix(change->text->str, ended) || (above && strchr(above, '\\')))
        return;
    g_string_erase(change->text, 0, (gssize)strlen(ended));
    change->end = last;
}

/* Leaves out the changes that would show a secret, and tells people of them. */
static void drop_secret_changes(const Printer *printer, GArray *changes, const char *name)
{
    guint kept = 0;
    for (guint i = 0; i < changes->len; i++) {
        Change change = g_array_index(changes, Change, i);
        move_before_last_line(printer, &change);
        g_autoptr(GArray) added = gf_numbers_new();
        g_autofree char *shown = gf_secrets_withhold(change.text->str, added);
        if (added->len == 0 && !has_secret(printer, change.first, change.end)) {
            g_array_index(changes, Change, i) = g_array_index(changes, Change, kept);
            g_array_index(changes, Change, kept++) = change;
            continue;
        }
        gf_diff_append_comment(
            printer->out,
            "Line %u of %s has a password or key, so this patch leaves it alone. "
            "%s",
            change.first, name, *shown ? "Change it by hand to:" : "Remove it by hand.");
        g_autoptr(GPtrArray) lines = gf_text_words(shown, "\r\n");
        GF_FOREACH (const char, line, lines)
            gf_diff_append_comment(printer->out, "  %s", line);
    }
    g_array_set_size(changes, kept);
}

static void append_name(GString *out, const char *mark, const char *side, const char *name)
{
    g_autofree char *escaped = g_strescape(name, NULL);
    const char *quote = g_str_equal(escaped, name) && !strchr(name, ' ') ? "" : "\"";
    g_string_append_printf(out, "%s %s%s%s%s\n", mark, quote, side, escaped, quote);
}

void gf_diff_append_file(GString *out, const char *name, const GfSource *source,
                         const GPtrArray *edits, gboolean remains)
{
    g_autoptr(GArray) secret_lines = gf_numbers_new();
    g_free(gf_secrets_withhold(source->text, secret_lines));
    Printer printer = {out, source, secret_lines, 0};
    g_autoptr(GArray) changes = list_changes(source, edits);
    drop_secret_changes(&printer, changes, name);
    if (changes->len == 0)
        return;

    append_name(out, "---", source->text ? "a/" : "", source->text ? name : "/dev/null");
    append_name(out, "+++", remains ? "b/" : "", remains ? name : "/dev/null");
    for (guint first = 0, count = 1; first < changes->len; first += count, count = 1) {
        const Change *near = &g_array_index(changes, Change, first);
        while (first + count < changes->len &&
               near[count].first <= near[count - 1].end + 2 * CONTEXT &&
               !has_secret(&printer, near[count - 1].end, near[count].first))
            count++;
        append_hunk(&printer, near, count);
    }
}

static int compare_edits(gconstpointer a, gconstpointer b)
{
    const GfSpan *first = &(*(const GfEdit *const *)a)->span,
                 *second = &(*(const GfEdit *const *)b)->span;
    if (first->start != second->start)
        return first->start < second->start ? -1 : 1;
    return (first->end > second->end) - (first->end < second->end);
}

guint gf_diff_reconcile(GPtrArray *edits, GPtrArray *kept)
{
    const GfSource *source = ((const GfEdit *)edits->pdata[0])->span.source;
    g_autoptr(GHashTable) seen = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    guint covered = 0, lost = 0;
    g_ptr_array_sort(edits, compare_edits);
    GF_FOREACH (GfEdit, edit, edits) {
        /* Two nodes' snapshots may hold different files of one name. */
        gboolean same_file =
            edit->span.source == source || g_strcmp0(edit->span.source->text, source->text) == 0;
        if (same_file &&
            !g_hash_table_add(seen, g_strdup_printf("%u %s", edit->span.start, edit->text)))
            continue;
        if (!same_file || edit->span.start < covered) {
            lost++;
            continue;
        }
        g_ptr_array_add(kept, edit);
        covered = edit->span.end;
    }
    return lost;
}

char *gf_diff_apply(const GfSource *source, const GPtrArray *edits)
{
    g_autoptr(GArray) changes = list_changes(source, edits);
    GString *text = g_string_new(NULL);
    guint copied = 0;
    for (guint i = 0; i < changes->len; i++) {
        const Change *change = &g_array_index(changes, Change, i);
        append_between(text, source, copied, gf_source_line(source, change->first).start);
        g_string_append(text, change->text->str);
        copied = gf_source_line(source, change->end).start;
    }
    append_between(text, source, copied, gf_source_end(source).start);
    return g_string_free(text, FALSE);
}

void gf_diff_append_comment(GString *out, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    g_autofree char *printable = gf_text_printable(text);
    g_string_append_printf(out, "# %s\n", printable);
}
