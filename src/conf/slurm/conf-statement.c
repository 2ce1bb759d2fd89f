#include "conf/slurm/conf-statement.h"

#include "base/text.h"
#include "conf/slurm/conf-keys.h"
#include "model/gres.h"
#include "model/hostlist.h"

#include <string.h>

#define NO_BREAK_SPACE "\xc2\xa0"
#define SLURM_MAX_RANGE 65536
#define MAX_NAMES_IN_ALL (8 * (guint64)GF_HOSTLIST_MAX_NAMES)

gint64 gf_conf_number(const char *text)
{
    if (gf_text_list_has("UNLIMITED,INFINITE", text))
        return G_MAXUINT16;
    char *end;
    guint64 number = g_ascii_strtoull(text, &end, 0);
    if (*text == '-' || number > G_MAXINT64 / 1024)
        return GF_UNKNOWN;
    if (g_ascii_tolower(*end) == 'k') {
        number *= 1024;
        end++;
    }
    return *end ? GF_UNKNOWN : (gint64)number;
}

gint64 gf_conf_amount(const char *text)
{
    return gf_text_list_has("UNLIMITED,INFINITE", text)
               ? GF_UNLIMITED
               : CLAMP(gf_conf_number(text), 0, GF_UNLIMITED);
}

static gboolean is_fraction(const char *text)
{
    char *end;
    g_ascii_strtod(text, &end);
    return !*end || gf_text_list_has("UNLIMITED,INFINITE", text);
}

/* Minutes, or up to three numbers with colons, perhaps after days and a dash. */
static gboolean is_time(const char *text)
{
    return gf_text_list_has("UNLIMITED,INFINITE," GF_ANONYMIZED, text) ||
           g_regex_match_simple("^(-1|[0-9]+-|([0-9]+-)?[0-9]+(:[0-9]+){0,2})$", text, G_REGEX_RAW,
                                0);
}

/* What a key expects, if `value` is not that. */
static const char *unmet_expectation(const GfKey *key, const char *value)
{
    gint64 number = gf_conf_number(value);
    switch (key->kind) {
    case GF_VALUE_TEXT:
        return NULL;
    case GF_VALUE_BOOLEAN:
        return gf_config_parse_boolean(value) == GF_UNSURE ? "yes or no" : NULL;
    case GF_VALUE_SHORT:
        if (number == GF_UNKNOWN || number > G_MAXUINT16 || strpbrk(value, "kK"))
            return "a number from 0 to 65535";
        return NULL;
    case GF_VALUE_NUMBER:
        return number == GF_UNKNOWN ? "a whole number without a unit" : NULL;
    case GF_VALUE_FRACTION:
        return is_fraction(value) || g_str_equal(value, GF_ANONYMIZED) ? NULL
                                                                       : "a number without a unit";
    case GF_VALUE_TIME:
        return is_time(value) ? NULL : "a time such as 30, 12:00:00 or 2-0";
    }
    g_assert_not_reached();
}

/* A value that its key refuses, as Slurm would take it. NULL unless the intent is plain. */
static char *respell(const GfKey *key, const char *value)
{
    if (key->kind == GF_VALUE_BOOLEAN && gf_text_list_has("on,y,ye,ys,yse,enable,enabled", value))
        return g_strdup("yes");
    if (key->kind == GF_VALUE_BOOLEAN && gf_text_list_has("off,n,disable,disabled", value))
        return g_strdup("no");
    if (key->kind == GF_VALUE_FRACTION && g_str_has_suffix(value, "%"))
        return g_strndup(value, strlen(value) - 1);
    /* Not RealMemory: a node sold as 256G has less than that. */
    gint64 mebibytes = strstr(key->name, "MemPer") ? gf_memory_parse(value) : GF_UNKNOWN;
    return mebibytes > 0 ? g_strdup_printf("%" PRId64, mebibytes) : NULL;
}

void gf_conf_offer(GfConfig *config, GfProblem *problem, const GfPair *pair, const char *value)
{
    if (!problem)
        return;
    const char *quote = value && (!*value || strpbrk(value, " \t")) ? "\"" : "";
    g_autofree char *text = value ? g_strconcat(pair->key, "=", quote, value, quote, NULL) : NULL;
    problem->replacement = text ? gf_config_keep(config, text) : "";
}

char *gf_conf_needs_release(const GfConfig *config, const char *what, GfRelease since)
{
    g_autofree char *needed = gf_release_series(since);
    g_autofree char *running = gf_release_series(config->release);
    return g_strdup_printf("%s needs Slurm %s or later, and this is %s", what, needed, running);
}

GfProblem *gf_conf_refuse_from(GfConfig *config, GfSpan span, GfRelease from, const char *what)
{
    g_autofree char *series = gf_release_series(from);
    GfProblem *problem =
        gf_config_refuse(config, span, "Slurm %s and later refuse %s", series, what);
    if (problem && config->release < from)
        problem->refused_from = from;
    return problem;
}

static void check_release(GfConfig *config, const GfKey *key, const GfPair *pair)
{
    GfRelease since = key->since * 100U;
    if (gf_release_before(config->release, since)) {
        g_autofree char *cause = gf_conf_needs_release(config, key->name, since);
        gf_config_refuse(config, pair->span, "%s", cause);
    } else if (key->until) {
        gf_conf_refuse_from(config, pair->span, key->until * 100U, key->name);
    }
}

static const char *find_typo(const GfKey *table, const char *typed)
{
    g_autoptr(GPtrArray) names = g_ptr_array_new();
    for (const GfKey *key = table; key->name; key++)
        g_ptr_array_add(names, (gpointer)key->name);
    return gf_text_misspelt(typed, names);
}

static char *explain_unknown_key(GfRole role, const GfKey *table, const char *typed)
{
    if (g_ascii_strcasecmp(typed, "include") == 0)
        return g_strdup("write Include and the file's name, with no =");
    if (table != gf_conf_keys(role) && gf_conf_key_find(gf_conf_keys(role), typed))
        return g_strdup("it must start a line");
    for (const GfKey *key = table; key->name; key++)
        if (key->subkeys && gf_conf_key_find(key->subkeys, typed))
            return g_strdup_printf("it belongs on a record line, such as %s=", key->name);
    for (GfRole other = 0; other < GF_ROLE_COUNT; other++)
        if (other != role && gf_conf_key_find(gf_conf_keys(other), typed))
            return g_strdup_printf("it belongs in %s", gf_role_names[other]);
    return NULL;
}

static void refuse_unknown_key(GfConfig *config, const GfKey *table, const GfPair *pair,
                               GfSpan key_span)
{
    /* A release newer than our tables may have added it. */
    if (config->release > GF_RELEASE_NEWEST)
        return;
    g_autofree char *typed = gf_text_clip(pair->key);
    GfProblem *problem = gf_config_refuse(config, key_span, "unknown key %s", typed);
    if (!problem)
        return;

    g_autofree char *hint = explain_unknown_key(key_span.source->role, table, typed);
    if (!hint && (problem->replacement = find_typo(table, typed)))
        hint = g_strdup_printf("did you mean %s?", problem->replacement);
    if (hint) {
        g_autofree char *cause = g_strdup_printf("%s; %s", problem->cause, hint);
        problem->cause = gf_config_keep(config, cause);
    }
}

/* Returns the pair's key, or NULL if `table` does not have it. */
static const GfKey *read_pair(GfConfig *config, const GfLexer *lexer, const GfToken *token,
                              const GfKey *table, GfPair *pair)
{
    g_autofree char *name = gf_lexer_key(lexer, token);
    g_autofree char *value = gf_lexer_value(lexer, token);
    const GfKey *key = gf_conf_key_find(table, name);
    *pair = (GfPair){
        .key = key ? key->name : gf_config_keep(config, name),
        .value = gf_config_keep(config, value),
        .span = gf_lexer_span(lexer, token->start, token->end),
        .value_start = gf_lexer_span(lexer, token->value_start, token->end).start,
        .is_typed = key && key->kind != GF_VALUE_TEXT,
        .refused = !key,
    };
    if (!key) {
        refuse_unknown_key(config, table, pair, gf_lexer_span(lexer, token->start, token->key_end));
        return NULL;
    }

    check_release(config, key, pair);
    const char *expected = unmet_expectation(key, value);
    if (expected) {
        g_autofree char *shown = gf_text_clip(value);
        g_autofree char *intent = respell(key, value);
        GfProblem *problem = gf_config_refuse(config, pair->span, "%s takes %s, not \"%s\"",
                                              key->name, expected, shown);
        if (intent)
            gf_conf_offer(config, problem, pair, intent);
        pair->refused = TRUE;
    }
    return key;
}

static const char *explain_leftover(GfLexer *lexer, const char *rest)
{
    GfToken token;
    if (gf_lexer_next_pair(lexer, &token))
        return "a line holds one setting, unless it is a record such as NodeName=";
    if (strstr(rest, NO_BREAK_SPACE))
        return "it has a no-break space where a plain blank belongs";
    if (g_ascii_strncasecmp(rest, "include", strlen("include")) == 0)
        return "Include must start in the first column, and name a file";
    if (g_str_has_suffix(rest, "="))
        return "the value is missing; for an empty one write \"\"";
    return "expected Key=Value; a value with blanks needs double quotes";
}

static GfStatement *finish_statement(GfConfig *config, GfLexer *lexer, const GArray *pairs)
{
    guint count = pairs ? pairs->len : 0;
    GfStatement *statement = g_malloc0(sizeof *statement + count * sizeof(GfPair));
    statement->span = gf_lexer_span(lexer, 0, lexer->line->len);
    statement->pair_count = count;
    for (guint i = 0; i < count; i++)
        statement->pairs[i] = g_array_index(pairs, GfPair, i);

    const char *rest = gf_lexer_rest(lexer);
    statement->has_leftover = *rest != '\0';
    /* After an unknown first key, what follows is no second mistake. */
    if (statement->has_leftover && !(count == 1 && statement->pairs[0].refused)) {
        GfSpan span = gf_lexer_span(lexer, lexer->at, lexer->line->len);
        g_autofree char *shown = gf_text_clip(rest);
        gf_config_refuse(config, span, "cannot read \"%s\": %s", shown,
                         explain_leftover(lexer, rest));
    }
    return statement;
}

GfStatement *gf_statement_read(GfConfig *config, GfLexer *lexer)
{
    g_autoptr(GArray) pairs = g_array_new(FALSE, FALSE, sizeof(GfPair));
    const GfKey *table = gf_conf_keys(lexer->source->role);
    GfToken token;
    while (table && gf_lexer_next_pair(lexer, &token)) {
        GfPair pair;
        const GfKey *key = read_pair(config, lexer, &token, table, &pair);
        g_array_append_val(pairs, pair);
        if (pairs->len == 1)
            table = key ? key->subkeys : NULL;
    }
    return finish_statement(config, lexer, pairs);
}

GfStatement *gf_statement_read_include(GfConfig *config, GfLexer *lexer)
{
    return finish_statement(config, lexer, NULL);
}

gboolean gf_conf_spend_names(GfConfig *config, const GfPair *pair, guint64 names)
{
    if (config->names_expanded + names > MAX_NAMES_IN_ALL) {
        gf_config_refuse(config, pair->span,
                         "the host lists have more than %" PRIu64
                         " names in all, which is gpufence's limit",
                         MAX_NAMES_IN_ALL);
        return FALSE;
    }
    config->names_expanded += names;
    return TRUE;
}

GPtrArray *gf_conf_expand(GfConfig *config, const GfPair *pair)
{
    g_autoptr(GError) error = NULL;
    GfHostlistSize size;
    if (!gf_hostlist_measure(pair->value, &size, &error)) {
        gf_config_refuse(config, pair->span, "cannot expand the host list in %s: %s", pair->key,
                         error->message);
        return NULL;
    }
    if (!gf_conf_spend_names(config, pair, size.names))
        return NULL;
    if (strstr(pair->value, NO_BREAK_SPACE))
        gf_config_refuse(config, pair->span, "%s has a no-break space where a plain blank belongs",
                         pair->key);
    else if (strchr(pair->value, '='))
        gf_config_refuse(config, pair->span,
                         "a name in %s has an =; is a quote or a blank misplaced?", pair->key);
    if (size.longest_range > SLURM_MAX_RANGE)
        gf_config_refuse(config, pair->span, "Slurm takes at most %d names in one range",
                         SLURM_MAX_RANGE);
    if (size.has_suffix && gf_release_before(config->release, GF_RELEASE(23, 11, 0)))
        gf_config_refuse(config, pair->span, "text after the last bracket needs Slurm 23.11");
    return gf_hostlist_names(pair->value);
}
