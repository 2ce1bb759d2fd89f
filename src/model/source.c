#include "model/source.h"

#include <string.h>

const char *const gf_role_names[] = {"slurm.conf", "gres.conf", "cgroup.conf", NULL};

static void source_clear(gpointer record)
{
    GfSource *source = record;
    g_clear_pointer(&source->line_starts, g_array_unref);
}

// clang-format off
GF_DEFINE_RECORD(GfSource, gf_source, source_clear,
    GF_FIELD_AMONG(GfSource, role, gf_role_names),
    GF_FIELD(GfSource, path, NAME, PRIVATE_PATH),
    GF_FIELD(GfSource, included_by, TEXT, PRIVATE_PATH),
    GF_FIELD(GfSource, included_as, TEXT, PRIVATE_PATH),
    GF_FIELD(GfSource, failure, TEXT, PRIVATE_PROSE),
    GF_FIELD(GfSource, denied, BOOL, PUBLIC),
    GF_FIELD(GfSource, text, BYTES, PUBLIC)); /* rewritten, not renamed: see anonymize-config.c */
// clang-format on

GfSource *gf_source_of_text(const char *text)
{
    GfSource *source = gf_record_new(&gf_source_type);
    source->text = g_strdup(text);
    return source;
}

void gf_source_set_text(GfSource *source, char *text)
{
    gf_replace(&source->text, text);
    g_clear_pointer(&source->line_starts, g_array_unref);
}

/* The offset of each line, and last the length of the text. */
static const GArray *line_starts(const GfSource *source)
{
    if (source->line_starts)
        return source->line_starts;
    GArray *starts = g_array_new(FALSE, FALSE, sizeof(guint));
    const char *text = source->text ? source->text : "";
    guint offset = 0;
    while (text[offset]) {
        g_array_append_val(starts, offset);
        offset += (guint)strcspn(text + offset, "\n");
        offset += text[offset] == '\n';
    }
    g_array_append_val(starts, offset);
    return ((GfSource *)source)->line_starts = starts;
}

guint gf_source_line_count(const GfSource *source)
{
    return line_starts(source)->len - 1;
}

guint gf_source_line_at(const GfSource *source, guint offset)
{
    const GArray *starts = line_starts(source);
    guint low = 1, high = gf_source_line_count(source);
    while (low < high) {
        guint middle = low + (high - low) / 2;
        if (offset < g_array_index(starts, guint, middle))
            high = middle;
        else
            low = middle + 1;
    }
    return low;
}

GfSpan gf_source_line(const GfSource *source, guint number)
{
    const GArray *starts = line_starts(source);
    guint last = starts->len - 1;
    return (GfSpan){source, g_array_index(starts, guint, MIN(number - 1, last)),
                    g_array_index(starts, guint, MIN(number, last))};
}

GfSpan gf_source_end(const GfSource *source)
{
    return gf_source_line(source, gf_source_line_count(source) + 1);
}

const char *gf_source_newline(const GfSource *source)
{
    guint end = gf_source_line(source, 1).end;
    return end >= 2 && strncmp(source->text + end - 2, "\r\n", 2) == 0 ? "\r\n" : "\n";
}

char *gf_span_text(GfSpan span)
{
    if (!span.source->text)
        return g_strdup("");
    return g_strndup(span.source->text + span.start, span.end - span.start);
}

char *gf_span_location(GfSpan span)
{
    return g_strdup_printf("%s:%u", span.source->path, gf_source_line_at(span.source, span.start));
}
