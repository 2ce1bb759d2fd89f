#include "docker/builder/dockerfile.h"

#include "base/text.h"

#include <string.h>

#define NESTING_LIMIT 32

/* A FROM, a COPY --from or a RUN --mount=from. */
typedef struct {
    const char *start, *end; /* of the name, as it is written */
    char *name;
    gint64 stage;  /* that it is in */
    gint64 source; /* the stage that it names, or GF_UNKNOWN */
    gboolean is_needed;
} Reference;

typedef struct {
    const char *at;
    char escape;
    const json_t *given;
    json_t *variables;
    json_t *stages; /* the number of each, by its name in lower case */
    gint64 stage;
    GPtrArray *references;
} Reader;

static void reference_free(gpointer data)
{
    g_free(((Reference *)data)->name);
    g_free(data);
}

static const char *after_line(const char *at)
{
    at += strcspn(at, "\n");
    return at + (*at == '\n');
}

/* To the first line that is neither blank nor a comment. */
static const char *skip_comments(const char *at)
{
    while (*(at += strspn(at, " \t\r\n")) == '#')
        at = after_line(at);
    return at;
}

static gboolean continues(const Reader *reader)
{
    return *reader->at == reader->escape && reader->at[1 + strspn(reader->at + 1, " \t\r")] == '\n';
}

/* The instruction's next word, which ends at `reader->at`. NULL at the instruction's end. */
static char *read_word(Reader *reader)
{
    while (reader->at += strspn(reader->at, " \t\r"), continues(reader))
        reader->at = skip_comments(after_line(reader->at));
    const char *start = reader->at;
    for (char quote = 0; *reader->at && *reader->at != '\n'; reader->at++) {
        if (!quote && (continues(reader) || strchr(" \t\r", *reader->at)))
            break;
        if (continues(reader))
            reader->at = skip_comments(after_line(reader->at)) - 1;
        else if (*reader->at == quote)
            quote = 0;
        else if (!quote && strchr("\"'", *reader->at))
            quote = *reader->at;
        else if (*reader->at == reader->escape && quote != '\'' && reader->at[1] != reader->escape)
            reader->at += reader->at[1] != '\0';
    }
    return reader->at > start ? g_strndup(start, (gsize)(reader->at - start)) : NULL;
}

static char *expand(const Reader *reader, const char **at, int depth);

/* After a $. A form that is not known here stays as it is, and so names no image. */
static void expand_variable(const Reader *reader, const char **at, int depth, GString *out)
{
    gboolean is_braced = **at == '{';
    const char *start = *at + is_braced;
    const char *end = start + strspn(start, G_CSET_A_2_Z G_CSET_a_2_z G_CSET_DIGITS "_");
    g_autofree char *name = g_strndup(start, (gsize)(end - start));
    const char *value = json_string_value(json_object_get(reader->variables, name));
    const char *sign = end + (*end == ':');
    if (!is_braced || *end == '}') {
        g_string_append(out, value ? value : "");
        *at = end + is_braced;
    } else if ((*sign == '-' || *sign == '+') && depth < NESTING_LIMIT) {
        gboolean is_set = value && (*value || *end != ':');
        *at = sign + 1;
        g_autofree char *other = expand(reader, at, depth + 1);
        *at += **at == '}';
        g_string_append(out, *sign == '-' ? (is_set ? value : other) : (is_set ? other : ""));
    } else {
        g_string_append_c(out, '$');
    }
}

/* Inside braces, it stops at the closing one. */
static char *expand(const Reader *reader, const char **at, int depth)
{
    GString *out = g_string_new(NULL);
    for (char quote = 0; **at && (depth == 0 || **at != '}');) {
        char letter = *(*at)++;
        if (letter == quote)
            quote = 0;
        else if (!quote && strchr("\"'", letter))
            quote = letter;
        else if (quote != '\'' && letter == '$')
            expand_variable(reader, at, depth, out);
        else
            g_string_append_c(out, letter);
    }
    return g_string_free(out, FALSE);
}

/* Those before the first FROM. */
static void read_argument(Reader *reader, const char *word)
{
    const char *value = strchrnul(word, '=');
    g_autofree char *name = g_strndup(word, (gsize)(value - word));
    json_t *given = json_object_get(reader->given, name);
    if (json_is_string(given)) {
        json_object_set(reader->variables, name, given);
    } else if (*value++) {
        g_autofree char *expanded = expand(reader, &value, 0);
        json_object_set_new(reader->variables, name, gf_json_text(expanded));
    }
}

static gint64 find_stage(const Reader *reader, const char *name)
{
    g_autofree char *lower = g_ascii_strdown(name, -1);
    const json_t *stage = json_object_get(reader->stages, lower);
    return stage ? json_integer_value(stage) : GF_UNKNOWN;
}

static void name_stage(Reader *reader, const char *name)
{
    g_autofree char *lower = g_ascii_strdown(name, -1);
    json_object_set_new(reader->stages, lower, json_integer(reader->stage));
}

static void add_reference(Reader *reader, const char *start, const char *end)
{
    g_autofree char *written = g_strndup(start, (gsize)(end - start));
    const char *at = written;
    Reference *reference = g_new(Reference, 1);
    *reference = (Reference){start, end, expand(reader, &at, 0), reader->stage, 0, FALSE};
    reference->source = find_stage(reader, reference->name);
    g_ptr_array_add(reader->references, reference);
}

static void read_from(Reader *reader)
{
    g_autofree char *image = NULL, *number = g_strdup_printf("%" PRId64, ++reader->stage);
    do
        gf_replace(&image, read_word(reader));
    while (image && g_str_has_prefix(image, "--"));
    if (image)
        add_reference(reader, reader->at - strlen(image), reader->at);
    g_free(read_word(reader));
    g_autofree char *name = read_word(reader);
    name_stage(reader, number);
    if (name)
        name_stage(reader, name);
}

static void read_flag(Reader *reader, const char *word)
{
    const char *start = reader->at - strlen(word), *from = strstr(word, "from=");
    if (!from || !g_regex_match_simple("^--(mount=(.*,)?)?from=", word, G_REGEX_RAW, 0))
        return;
    from += strlen("from=");
    add_reference(reader, start + (from - word), start + (strchrnul(from, ',') - word));
}

/* The lines of a here-document are no instructions. */
static void skip_document(Reader *reader, const char *word)
{
    g_autofree char *mark = g_strdup(word + strspn(word, G_CSET_DIGITS "<-"));
    g_strstrip(g_strdelimit(mark, "\"'", ' '));
    for (gboolean has_ended = FALSE; *reader->at && !has_ended;) {
        g_autofree char *line = g_strndup(reader->at, strcspn(reader->at, "\r\n"));
        has_ended = g_str_equal(line + (strstr(word, "<<-") ? strspn(line, "\t") : 0), mark);
        reader->at = after_line(reader->at);
    }
}

static void read_instruction(Reader *reader)
{
    g_autofree char *first = read_word(reader), *word = NULL;
    g_autofree char *verb = g_ascii_strup(first ? first : "", -1);
    g_autoptr(GPtrArray) documents = gf_strings_new();
    if (g_str_equal(verb, "FROM"))
        read_from(reader);
    gboolean has_flags = reader->stage >= 0 && gf_text_list_has("COPY,RUN", verb);
    while (gf_replace(&word, read_word(reader)), word) {
        has_flags &= g_str_has_prefix(word, "--");
        if (has_flags)
            read_flag(reader, word);
        else if (reader->stage < 0 && g_str_equal(verb, "ARG"))
            read_argument(reader, word);
        else if (strstr(word, "<<") && gf_text_list_has("ADD,COPY,RUN,ONBUILD", verb) &&
                 g_regex_match_simple("^\\d*<<-?[^<]+$", word, G_REGEX_RAW, 0))
            g_ptr_array_add(documents, g_strdup(word));
    }
    reader->at = after_line(reader->at);
    GF_FOREACH (const char, document, documents)
        skip_document(reader, document);
}

static char find_escape(const char *text)
{
    return g_regex_match_simple("\\A(#[ \t]*\\w+[ \t]*=.*\n)*#[ \t]*escape[ \t]*=[ \t]*`", text,
                                G_REGEX_CASELESS | G_REGEX_RAW, 0)
               ? '`'
               : '\\';
}

/* A stage uses only those before it. */
static void mark_needed(const Reader *reader, gint64 target)
{
    g_autofree gboolean *is_needed = g_new0(gboolean, (gsize)reader->stage + 1);
    is_needed[target] = TRUE;
    for (guint i = reader->references->len; i-- > 0;) {
        Reference *reference = reader->references->pdata[i];
        reference->is_needed = is_needed[reference->stage];
        if (reference->is_needed && reference->source != GF_UNKNOWN)
            is_needed[reference->source] = TRUE;
    }
}

char *gf_dockerfile_localize(const char *text, const char *target, const json_t *given,
                             const json_t *known, GfImageFetch fetch, gpointer data, GError **error)
{
    text = gf_text_skip_mark(text);
    g_autoptr(json_t) variables = json_deep_copy(known), stages = json_object();
    g_autoptr(GPtrArray) references = g_ptr_array_new_with_free_func(reference_free);
    Reader reader = {text, find_escape(text), given, variables, stages, -1, references};
    while (*(reader.at = skip_comments(reader.at)))
        read_instruction(&reader);
    gint64 last = target ? find_stage(&reader, target) : reader.stage;
    if (last < 0) {
        gf_fail(error, "the Dockerfile has no %s%s", target ? "stage named " : "FROM",
                target ? target : "");
        return NULL;
    }
    mark_needed(&reader, last);

    g_autoptr(GString) out = g_string_new(NULL);
    GF_FOREACH (const Reference, reference, references) {
        gboolean is_image = reference->source == GF_UNKNOWN && reference->is_needed &&
                            !g_str_equal(reference->name, "scratch");
        g_autofree char *local = is_image ? fetch(reference->name, data, error) : NULL;
        if (is_image && !local)
            return NULL;
        g_string_append_len(out, text, reference->start - text);
        /* Buildah 1.28 overlooks a stage that is named through a variable. */
        g_string_append(out, local ? local : *reference->name ? reference->name : "scratch");
        text = reference->end;
    }
    return g_strconcat(out->str, text, NULL);
}
