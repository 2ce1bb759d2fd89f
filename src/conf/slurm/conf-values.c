/* Values that are not among their key's words in the site's release. */
#include "conf/slurm/conf-reader.h"

#include "base/text.h"
#include "conf/slurm/conf-defaults.h"
#include "conf/slurm/conf-statement.h"
#include "conf/slurm/conf-words.h"

#include <string.h>

#define MAX_WORDS_NAMED 8
/* No key has this many words, and each unknown item is compared with all of them. */
#define MAX_ITEMS 128

/* One item of a value. */
typedef struct {
    GfConfig *config;
    const GfVocabulary *vocabulary;
    const GfPair *pair;
    GPtrArray *items;
    guint position;
    const char *text;
} Item;

static gboolean has_key(const Item *item, const char *key)
{
    return g_str_equal(item->pair->key, key);
}

/* Spellings that Slurm's parsers take before they look at the words. */
static gboolean is_special(const Item *item)
{
    const char *text = item->text;
    if (has_key(item, "CgroupPlugin"))
        return g_str_equal(text, "autodetect") ||
               (g_str_equal(text, "disabled") &&
                !gf_release_before(item->config->release, GF_RELEASE(24, 5, 0)));
    if (has_key(item, "OverSubscribe") || has_key(item, "Shared"))
        return g_regex_match_simple("^(YES|FORCE):", text, G_REGEX_CASELESS, 0);
    return gf_text_list_has(
               "TaskPlugin,JobAcctGatherType,AccountingStorageType,AcctGatherEnergyType",
               item->pair->key) &&
           strcasestr(text, "none") &&
           !gf_release_before(item->config->release, GF_RELEASE(23, 11, 0));
}

/* The item without its plugin type, or NULL if Slurm would not find a plugin by it. */
static const char *name_plugin(const Item *item)
{
    const char *type = item->vocabulary->plugin_type;
    size_t length = strlen(type) - 1;
    /* A plugin is first looked for by its file's name, which has _ for the /. */
    if (strncmp(item->text, type, length) == 0 &&
        (item->text[length] == '/' || (item->text[length] == '_' && !has_key(item, "SelectType") &&
                                       !has_key(item, "TaskPlugin"))))
        return item->text + length + 1;
    return has_key(item, "TaskPlugin") ? item->text : NULL;
}

static gboolean spells(const Item *item, const char *word)
{
    const GfVocabulary *vocabulary = item->vocabulary;
    if (vocabulary->plugin_type)
        return g_strcmp0(name_plugin(item), word) == 0;
    if (vocabulary->traits & GF_WORDS_WITHIN)
        return strcasestr(item->text, word) != NULL;
    if (vocabulary->traits & GF_WORDS_PREFIX)
        return g_ascii_strncasecmp(item->text, word, strlen(word)) == 0;
    return g_ascii_strcasecmp(item->text, word) == 0;
}

static const GfWords *find_word(const Item *item)
{
    for (const GfWords *words = item->vocabulary->words; words->names; words++) {
        g_autoptr(GPtrArray) names = gf_text_words(words->names, ",");
        GF_FOREACH (const char, name, names)
            if (spells(item, name))
                return words;
    }
    return NULL;
}

/* The words that the site's release takes, and later ones too, as they are written in full. */
static GPtrArray *list_choices(const Item *item)
{
    GPtrArray *choices = gf_strings_new();
    const char *type = item->vocabulary->plugin_type;
    if (has_key(item, "CgroupPlugin"))
        g_ptr_array_add(choices, g_strdup("autodetect"));
    for (const GfWords *words = item->vocabulary->words; words->names; words++) {
        g_autoptr(GPtrArray) names = gf_text_words(words->names, ",");
        if (!words->until && !gf_release_before(item->config->release, words->since * 100U))
            GF_FOREACH (const char, name, names)
                g_ptr_array_add(choices, g_strconcat(type ? type : "", name, NULL));
    }
    return choices;
}

static const char *without_type(const char *name)
{
    const char *slash = strrchr(name, '/');
    return slash ? slash + 1 : name;
}

/* The one choice that the item is plainly meant to be, or NULL. */
static const char *find_intent(const Item *item, const GPtrArray *choices)
{
    g_autoptr(GPtrArray) names = g_ptr_array_new();
    GF_FOREACH (const char, choice, choices)
        g_ptr_array_add(names, (gpointer)without_type(choice));
    const char *name = gf_text_misspelt(without_type(item->text), names);
    guint position;
    return g_ptr_array_find(names, name, &position) ? choices->pdata[position] : NULL;
}

/* Offers the value with another word for the item, or with "" none. */
static void offer(const Item *item, GfProblem *problem, const char *word)
{
    g_autoptr(GPtrArray) items = g_ptr_array_new();
    GF_FOREACH (char, other, item->items)
        if (other_index != item->position || *word)
            g_ptr_array_add(items, other_index == item->position ? (gpointer)word : other);
    g_autofree char *value = gf_strings_join(items, ",");
    gf_conf_offer(item->config, problem, item->pair, *value ? value : NULL);
}

static GfProblem *complain(const Item *item, const char *cause)
{
    return item->vocabulary->traits & GF_WORDS_LENIENT
               ? gf_config_ignore(item->config, item->pair->span, "%s", cause)
               : gf_config_refuse(item->config, item->pair->span, "%s", cause);
}

static void check_unknown(const Item *item)
{
    g_autoptr(GPtrArray) choices = list_choices(item);
    /* CR_GPU is one letter from CR_CPU, and is no slip of the finger. */
    gboolean counts_gpus = has_key(item, "SelectTypeParameters") && strcasestr(item->text, "gpu");
    const char *intent = counts_gpus ? NULL : find_intent(item, choices);
    g_autofree char *listed = gf_strings_summarize(choices, MAX_WORDS_NAMED);
    g_autofree char *hint = counts_gpus ? g_strdup("GPUs are counted without it")
                            : intent    ? g_strdup_printf("did you mean %s?", intent)
                                        : g_strdup_printf("it takes %s", listed);
    g_autofree char *shown = gf_text_clip(*item->text ? item->text : "\"\"");
    g_autofree char *cause = g_strdup_printf("%s is no %s value; %s", shown, item->pair->key, hint);
    GfProblem *problem = complain(item, cause);
    if (!problem)
        return;
    if (intent || counts_gpus)
        offer(item, problem, intent ? intent : "");
    else if (item->vocabulary->plugin_type && *item->text)
        problem->unless = "the site has installed a plugin of its own by that name";
}

static void check_item(const Item *item)
{
    GfConfig *config = item->config;
    if (g_str_equal(item->text, GF_ANONYMIZED) || is_special(item))
        return;
    const GfWords *word = find_word(item);
    g_autofree char *shown = gf_text_clip(item->text);
    if (!word) {
        /* A release outside our tables may have it. */
        if (config->release <= GF_RELEASE_NEWEST &&
            !gf_release_before(config->release, GF_RELEASE(20, 11, 0)))
            check_unknown(item);
    } else if (gf_release_before(config->release, word->since * 100U)) {
        g_autofree char *cause = gf_conf_needs_release(config, shown, word->since * 100U);
        complain(item, cause);
    } else if (word->until) {
        GfProblem *problem =
            gf_conf_refuse_from(config, item->pair->span, word->until * 100U, shown);
        if (problem && g_str_equal(item->text, "select/cons_res"))
            offer(item, problem, "select/cons_tres");
    }
}

static void check_pair(GfConfig *config, const GfVocabulary *vocabulary, const GfPair *pair)
{
    if (!pair)
        return;
    gboolean is_list = (vocabulary->traits & GF_WORDS_LIST) != 0;
    g_autoptr(GPtrArray) items = is_list ? gf_text_words(pair->value, ",") : gf_strings_new();
    if (!is_list)
        g_ptr_array_add(items, g_strdup(pair->value));
    for (guint i = 0; i < MIN(items->len, MAX_ITEMS); i++)
        check_item(&(Item){config, vocabulary, pair, items, i, items->pdata[i]});
}

void gf_conf_check_values(GfConfig *config)
{
    for (const GfVocabulary *vocabulary = gf_vocabularies; vocabulary->key; vocabulary++) {
        if (!vocabulary->record) {
            check_pair(config, vocabulary,
                       gf_config_find(config, vocabulary->role, vocabulary->key));
            continue;
        }
        /* Lines often repeat a value, and one that has passed needs no second look. */
        g_autoptr(GHashTable) passed = g_hash_table_new(g_str_hash, g_str_equal);
        GF_FOREACH (const GfStatement, line, config->files[vocabulary->role].statements) {
            const GfPair *pair = gf_statement_is(line, vocabulary->record)
                                     ? gf_statement_find(line, vocabulary->key)
                                     : NULL;
            guint before = config->problems->len + config->ignored->len;
            if (!pair || g_hash_table_contains(passed, pair->value) ||
                gf_defaults_passes_over(line, pair))
                continue;
            check_pair(config, vocabulary, pair);
            if (config->problems->len + config->ignored->len == before)
                g_hash_table_add(passed, (gpointer)pair->value);
        }
    }
}
