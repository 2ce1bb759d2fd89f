#include "conf/slurm/conf-lexer.h"

#include <string.h>

#define BLANKS " \t\n\v\f\r"

void gf_lexer_init(GfLexer *lexer, const GfSource *source, guint offset)
{
    *lexer = (GfLexer){
        .source = source,
        .next = offset,
        .line = g_string_new(NULL),
        .offsets = g_array_new(FALSE, FALSE, sizeof(guint)),
    };
}

void gf_lexer_clear(GfLexer *lexer)
{
    g_string_free(lexer->line, TRUE);
    g_array_unref(lexer->offsets);
}

static gboolean is_blank(char c)
{
    return c && strchr(BLANKS, c);
}

/* Appends one physical line. Returns whether it ends in a continuation. */
static gboolean append_physical_line(GfLexer *lexer)
{
    const char *text = lexer->source->text;
    guint at = lexer->next;
    guint end = at + (guint)strcspn(text + at, "\n");
    lexer->next = end + (text[end] == '\n');

    /* A # starts a comment even between quotes. */
    for (; at < end && text[at] != '#'; at++) {
        guint offset = at;
        if (text[at] == '\\') {
            guint after = at + 1;
            while (after < end && is_blank(text[after]))
                after++;
            if (after == end || (after > at + 1 && text[after] == '#'))
                return TRUE;
            at++;
        }
        g_string_append_c(lexer->line, text[at]);
        g_array_append_val(lexer->offsets, offset);
    }
    return FALSE;
}

gboolean gf_lexer_next_line(GfLexer *lexer)
{
    GString *line = g_string_truncate(lexer->line, 0);
    while (line->len == 0 && lexer->source->text[lexer->next]) {
        g_array_set_size(lexer->offsets, 0);
        while (append_physical_line(lexer))
            continue;
        while (line->len > 0 && is_blank(line->str[line->len - 1]))
            g_string_truncate(line, line->len - 1);
    }
    lexer->at = 0;
    return line->len > 0;
}

static gsize skip_blanks(const GfLexer *lexer, gsize at)
{
    return at + strspn(lexer->line->str + at, BLANKS);
}

gboolean gf_lexer_next_pair(GfLexer *lexer, GfToken *token)
{
    const char *line = lexer->line->str;
    gsize at = token->start = skip_blanks(lexer, lexer->at);
    while (g_ascii_isalnum(line[at]) || line[at] == '_' || line[at] == '.')
        at++;
    token->key_end = at;

    at = skip_blanks(lexer, at);
    at += line[at] && strchr("+-*/", line[at]);
    if (token->key_end == token->start || line[at] != '=')
        return FALSE;

    /* So a bare `Key=` takes the next word for its value, as it does in Slurm. */
    at = token->value_start = skip_blanks(lexer, at + 1);
    const char *close = line[at] == '"' ? strchr(line + at + 1, '"') : NULL;
    token->quoted = close && (!close[1] || is_blank(close[1]));
    token->end = token->quoted ? (gsize)(close + 1 - line) : at + strcspn(line + at, BLANKS);
    if (token->end == at)
        return FALSE;
    lexer->at = token->end;
    return TRUE;
}

char *gf_lexer_include(GfLexer *lexer)
{
    const char *line = lexer->line->str;
    const gsize length = strlen("include");
    if (g_ascii_strncasecmp(line, "include", length) != 0 || !is_blank(line[length]))
        return NULL;
    gsize start = skip_blanks(lexer, length);
    lexer->at = start + strcspn(line + start, BLANKS);
    return g_strndup(line + start, lexer->at - start);
}

const char *gf_lexer_rest(GfLexer *lexer)
{
    lexer->at = skip_blanks(lexer, lexer->at);
    return lexer->line->str + lexer->at;
}

char *gf_lexer_key(const GfLexer *lexer, const GfToken *token)
{
    return g_strndup(lexer->line->str + token->start, token->key_end - token->start);
}

char *gf_lexer_value(const GfLexer *lexer, const GfToken *token)
{
    gsize quote = token->quoted ? 1 : 0;
    return g_strndup(lexer->line->str + token->value_start + quote,
                     token->end - token->value_start - 2 * quote);
}

GfSpan gf_lexer_span(const GfLexer *lexer, gsize start, gsize end)
{
    guint last = g_array_index(lexer->offsets, guint, end - 1);
    return (GfSpan){lexer->source, g_array_index(lexer->offsets, guint, start),
                    last + (lexer->source->text[last] == '\\' ? 2 : 1)};
}
