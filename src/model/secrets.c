#include "model/secrets.h"

#include "base/numbers.h"
#include "base/text.h"

#include <string.h>

#define BLANKS " \t\v\f\r"
#define MAX_NAME 40
#define MAX_TYPO_DISTANCE 2

typedef enum {
    NAME_PLAIN,
    NAME_SECRET,
    NAME_PASSWORD, /* leaves no doubt even without its = */
} NameKind;

typedef struct {
    GString *out;
    const char *copied; /* `out` has the text up to here */
    const char *end;    /* of the line */
    gboolean has_secret;
    gboolean goes_on; /* the secret is continued on the next line */
} Scan;

static gboolean is_blank(char c)
{
    return c && strchr(BLANKS, c);
}

static gboolean is_in_name(char c)
{
    return g_ascii_isalnum(c) || c == '_';
}

static gboolean ends_in_any(const char *name, const char *const *endings)
{
    for (; *endings; endings++)
        if (g_str_has_suffix(name, *endings))
            return TRUE;
    return FALSE;
}

/* Those of slurm.conf and slurmdbd.conf. A mistyped one is the likeliest line to be quoted. */
static gboolean is_slurms_password(const char *name)
{
    static const char *const keys[] = {"accountingstoragepass", "defaultstoragepass", "jobcomppass",
                                       "storagepass"};
    if (strlen(name) < strlen("storagepa") ||
        !(strstr(name, "pas") || strstr(name, "stor") || g_str_has_prefix(name, "jobcomp")))
        return FALSE;
    for (size_t i = 0; i < G_N_ELEMENTS(keys); i++)
        if (gf_text_distance(name, keys[i]) <= MAX_TYPO_DISTANCE)
            return TRUE;
    return FALSE;
}

/* By the ending, which also covers EnergyIPMIPassword, ProfileInfluxDBPass and plugins' options. */
static NameKind classify(const char *start, const char *end)
{
    static const char *const passwords[] = {"password",   "passwd", "pasword",
                                            "passphrase", "bearer", NULL};
    static const char *const secrets[] = {"pass",        "pwd",       "secret",        "token",
                                          "credentials", "_key",      "apikey",        "privatekey",
                                          "accesskey",   "secretkey", "schedulerauth", NULL};
    char name[MAX_NAME + 1] = "";
    start = end - MIN(end - start, MAX_NAME);
    for (guint i = 0; start + i < end; i++)
        name[i] = g_ascii_tolower(start[i]);
    if (is_slurms_password(name) || ends_in_any(name, passwords))
        return NAME_PASSWORD;
    return ends_in_any(name, secrets) || g_str_equal(name, "key") || g_str_equal(name, "pw")
               ? NAME_SECRET
               : NAME_PLAIN;
}

static gboolean is_continuation(const Scan *scan, const char *backslash)
{
    const char *after = backslash + 1 + strspn(backslash + 1, BLANKS);
    return after >= scan->end || (after > backslash + 1 && *after == '#');
}

static void withhold(Scan *scan, const char *at, const char *end)
{
    g_string_append_len(scan->out, scan->copied, at - scan->copied);
    for (gboolean is_inside = FALSE; at < end; at++) {
        gboolean continues = *at == '\\' && is_continuation(scan, at);
        gboolean stays = continues || is_blank(*at) || *at == '"' || *at == '#';
        if (stays)
            g_string_append_c(scan->out, *at);
        else if (!is_inside)
            g_string_append(scan->out, GF_WITHHELD);
        at += !stays && *at == '\\' && at + 1 < end;
        is_inside = !stays;
        scan->has_secret |= !stays;
        scan->goes_on |= continues;
    }
    scan->copied = end;
}

/* Where the value after a name starts, if it is a secret; else NULL. */
static const char *find_secret(const char *name, const char *end, gboolean is_first,
                               gboolean in_comment)
{
    const char *sign = end + (*end == '"');
    sign += strspn(sign, BLANKS);
    sign += *sign == '+';
    if (*sign != '=' && *sign != ':' && !is_blank(*end))
        return NULL;
    NameKind kind = classify(name, end);
    if (kind == NAME_PLAIN)
        return NULL;
    gboolean needs_no_sign = kind == NAME_PASSWORD && (is_first || in_comment);
    if (*sign == '=' || (*sign == ':' && (in_comment || needs_no_sign || *end == '"')))
        return sign + 1 + strspn(sign + 1, BLANKS);
    return needs_no_sign ? sign : NULL;
}

/* Of a value among others, on a record's line or in a list of options. */
static const char *find_value_end(const char *value, gboolean in_list, gboolean in_quotes)
{
    if (in_quotes)
        return value + strcspn(value, ",\"\n");
    if (*value != '"')
        return value + strcspn(value, in_list ? "," BLANKS "\n" : BLANKS "\n");
    const char *close = value + 1 + strcspn(value + 1, "\"\n");
    return close + (*close == '"');
}

/* Where the user and password of an address start, if a name is followed by them. */
static const char *find_login(const char *name, const char *end)
{
    static const char *const addresses[] = {"loc", "host", "url", "uri", NULL};
    if (strncmp(end, "://", strlen("://")) == 0)
        return end + strlen("://");
    for (const char *const *ending = addresses; *end == '=' && *ending; ending++) {
        gsize length = strlen(*ending);
        if ((gsize)(end - name) >= length &&
            g_ascii_strncasecmp(end - length, *ending, length) == 0) {
            const char *value = end + 1 + (end[1] == '"');
            const char *colon = value + strcspn(value, ":=" BLANKS "\n");
            return *colon == ':' && strncmp(colon, "://", strlen("://")) != 0 ? value : NULL;
        }
    }
    return NULL;
}

static void scan_line(Scan *scan, const char *at)
{
    gboolean in_comment = FALSE, in_quotes = FALSE, is_first = TRUE;
    const char *searched = at; /* for an @, so that a long word is searched once */
    while (at < scan->end) {
        if (!is_in_name(*at)) {
            in_comment |= *at == '#';
            in_quotes ^= *at == '"';
            at++;
            continue;
        }
        const char *name = at;
        while (is_in_name(*at))
            at++;
        const char *secret = find_secret(name, at, is_first, in_comment);
        const char *login = find_login(name, at);
        if (secret) {
            /* A password may hold blanks and #, whatever Slurm then makes of it. */
            at = is_first || in_comment || *at == '"'
                     ? scan->end
                     : find_value_end(secret, !is_blank(name[-1]), in_quotes);
            withhold(scan, secret, at);
        } else if (login && login >= searched) {
            searched = login + strcspn(login, BLANKS "\n");
            const char *sign = memrchr(login, '@', (size_t)(searched - login));
            if (sign)
                withhold(scan, login, at = sign);
        }
        is_first = FALSE;
    }
    scan->goes_on &= !in_comment;
}

char *gf_secrets_withhold(const char *text, GArray *lines)
{
    if (!text)
        return NULL;
    Scan scan = {.out = g_string_new(NULL), .copied = text};
    for (guint number = 1; *text; number++) {
        gboolean is_continued = scan.goes_on;
        scan.end = strchrnul(text, '\n');
        scan.has_secret = scan.goes_on = FALSE;
        if (is_continued)
            withhold(&scan, text, scan.end);
        else
            scan_line(&scan, text);
        if (scan.has_secret && lines)
            gf_numbers_add(lines, number);
        text = scan.end + (*scan.end == '\n');
    }
    return g_string_free(g_string_append(scan.out, scan.copied), FALSE);
}

void gf_source_withhold_secrets(GfSource *source)
{
    gf_source_set_text(source, gf_secrets_withhold(source->text, NULL));
}

void gf_secrets_withhold_in_message(char **message)
{
    /* libslurm quotes the rest of the line, without the key that would show what it is. */
    char *complaint = *message ? strstr(*message, "Parse error in file ") : NULL;
    char *quotation = complaint ? strstr(complaint, ": \"") : NULL;
    if (quotation)
        *quotation = '\0';
    gf_replace(message, gf_secrets_withhold(*message, NULL));
}

static gboolean move_offset(const GfSource *from, const GfSource *to, guint *offset)
{
    guint number = *offset == gf_source_end(from).end ? gf_source_line_count(from)
                                                      : gf_source_line_at(from, *offset);
    GfSpan here = gf_source_line(from, number), there = gf_source_line(to, number);
    guint before = *offset - here.start, after = here.end - *offset;
    if (after > 0 && strncmp(from->text + here.start, to->text + there.start, before) == 0)
        *offset = there.start + before;
    else if (after <= there.end - there.start &&
             strncmp(from->text + *offset, to->text + there.end - after, after) == 0)
        *offset = there.end - after;
    else
        return FALSE;
    return TRUE;
}

gboolean gf_secrets_move_span(GfSpan *span, const GfSource *whole)
{
    GfSpan moved = {whole, span->start, span->end};
    if (!move_offset(span->source, whole, &moved.start) ||
        !move_offset(span->source, whole, &moved.end) || moved.end < moved.start)
        return FALSE;
    g_autofree char *seen = gf_span_text(*span), *real = gf_span_text(moved);
    *span = moved;
    return g_str_equal(seen, real);
}
