#include "report/report.h"

#include "base/text.h"

#include <string.h>

#define MAX_BEFORE 64
#define MAX_MARKED 100
#define MAX_AFTER 40

static guint append_part(GString *text, const GfSource *source, guint start, guint end)
{
    g_autofree char *raw = gf_span_text((GfSpan){source, start, end});
    g_autofree char *printable = gf_text_printable(g_strdelimit(raw, "\t", ' '));
    g_string_append(text, printable);
    return (guint)g_utf8_strlen(printable, -1);
}

void gf_excerpt_init(GfExcerpt *excerpt, GfSpan span)
{
    const GfSource *source = span.source;
    excerpt->number = gf_source_line_at(source, span.start);
    GfSpan line = gf_source_line(source, excerpt->number);
    while (line.end > span.start && strchr(" \t\r\n", source->text[line.end - 1]))
        line.end--;
    guint start = MAX(line.start + MAX_BEFORE, span.start) - MAX_BEFORE;
    guint marked_end = MIN(MIN(span.end, line.end), span.start + MAX_MARKED);
    guint end = MIN(line.end, marked_end + MAX_AFTER);

    GString *text = g_string_new(start > line.start ? "..." : "");
    excerpt->column = (guint)text->len;
    excerpt->column += append_part(text, source, start, span.start);
    excerpt->width = append_part(text, source, span.start, marked_end);
    append_part(text, source, marked_end, end);
    g_string_append(text, end < line.end ? "..." : "");
    excerpt->text = g_string_free(text, FALSE);
}

void gf_excerpt_clear(GfExcerpt *excerpt)
{
    g_free(excerpt->text);
}
