/*
 * Nothing is copied from a file's text. Each line is written anew from its parsed pairs, and a
 * value survives only if its key is listed here, so comments, passwords and stray text cannot slip
 * through.
 */
#include "model/anonymize/anonymize.h"

#include "base/text.h"

#include <string.h>

static const char public_keys[] =
    "TaskPlugin,ProctrackType,SelectType,SelectTypeParameters,GresTypes,PrologFlags,DebugFlags,"
    "SlurmctldParameters,CgroupPlugin,Gres,State,Port,OverSubscribe,MaxTime,Name,Type,Count,Cores,"
    "CPUs,Flags,Link,Links,AutoDetect,Shared,Exclusive,TaskPluginParam,JobAcctGatherType,"
    "JobAcctGatherParams,SchedulerType,PreemptType,PreemptMode,PriorityType,AccountingStorageType,"
    "AccountingStorageTRES,AcctGatherEnergyType,JobContainerType,NamespaceType,TopologyPlugin,"
    "EnforcePartLimits,CpuBind,CPUSpecList";
static const char node_keys[] =
    "NodeName,NodeHostname,NodeAddr,BcastAddr,Nodes,NodeSet,DownNodes,FrontendName";

static gboolean is_plain_value(const GfPair *pair)
{
    return !pair->refused &&
           (pair->is_typed || !*pair->value || gf_text_list_has("none", pair->value));
}

/* A stray backslash or quote can join the next setting, whatever it is, to a public value. */
static char *withhold_settings(const char *list)
{
    g_auto(GStrv) items = g_strsplit(list, ",", -1);
    g_autoptr(GPtrArray) kept = g_ptr_array_new();
    for (char **item = items; *item; item++)
        g_ptr_array_add(kept, strchr(*item, '=') || strcasestr(*item, "license/")
                                  ? (gpointer)GF_ANONYMIZED
                                  : *item);
    return gf_strings_join(kept, ",");
}

static char *anonymize_value(GfPseudonyms *pseudonyms, const GfPair *pair)
{
    if (gf_text_list_has(node_keys, pair->key))
        return gf_pseudonym_for(pseudonyms, GF_PRIVATE_NODES, pair->value);
    if (gf_text_list_has("File,Files,MultipleFiles", pair->key))
        return gf_pseudonym_for(pseudonyms, GF_PRIVATE_PATH, pair->value);
    if (g_str_equal(pair->key, "PartitionName"))
        return gf_pseudonym_for(pseudonyms, GF_PRIVATE_PARTITION, pair->value);
    if (gf_text_list_has("Feature,Features", pair->key))
        return gf_pseudonym_for(pseudonyms, GF_PRIVATE_FEATURES, pair->value);
    if (gf_text_list_has(public_keys, pair->key) || is_plain_value(pair))
        return g_strdup(pair->value);
    return g_strdup(GF_ANONYMIZED);
}

static char *write_statement(GfPseudonyms *pseudonyms, const GfStatement *statement)
{
    g_autoptr(GPtrArray) words = gf_strings_new();
    if (statement->included) {
        g_ptr_array_add(words, g_strdup("Include"));
        g_ptr_array_add(
            words, gf_pseudonym_for(pseudonyms, GF_PRIVATE_PATH, statement->included->included_as));
    }
    for (guint i = 0; i < statement->pair_count; i++) {
        g_autofree char *renamed = anonymize_value(pseudonyms, &statement->pairs[i]);
        g_autofree char *value = withhold_settings(renamed);
        const char *quote = !*value || strpbrk(value, " \t") ? "\"" : "";
        g_ptr_array_add(words,
                        g_strconcat(statement->pairs[i].key, "=", quote, value, quote, NULL));
    }
    if (statement->has_leftover)
        g_ptr_array_add(words, g_strdup(GF_ANONYMIZED));
    return gf_strings_join(words, " ");
}

static void set_line(GHashTable *lines_by_source, GfSpan span, char *text)
{
    GPtrArray *lines = g_hash_table_lookup(lines_by_source, span.source);
    guint index = gf_source_line_at(span.source, span.start) - 1;
    g_free(lines->pdata[index]);
    lines->pdata[index] = text;
}

/* Findings point at a setting that was commented out, so that much of the comments stays. */
static void keep_commented_settings(GHashTable *lines_by_source, const GfSource *source)
{
    static const char *const keys[] = {"ConstrainDevices", "ConstrainCores", "ConstrainRAMSpace"};
    for (size_t i = 0; i < G_N_ELEMENTS(keys); i++) {
        GfSpan span;
        if (!gf_config_find_commented(source, keys[i], &span))
            continue;
        g_autofree char *comment = gf_span_text(span);
        gboolean is_on = gf_config_parse_boolean(g_strchug(strchr(comment, '=') + 1)) == GF_YES;
        set_line(lines_by_source, span, g_strdup_printf("#%s=%s", keys[i], is_on ? "yes" : "no"));
    }
}

static void replace_text(GfSource *source, const GPtrArray *lines)
{
    GString *text =
        g_string_new(g_str_has_prefix(source->text, GF_BYTE_ORDER_MARK) ? GF_BYTE_ORDER_MARK : "");
    for (guint i = 0; i < lines->len; i++)
        g_string_append_printf(text, "%s\n", lines->pdata[i] ? (char *)lines->pdata[i] : "");
    gf_source_set_text(source, g_string_free(text, FALSE));
}

void gf_anonymize_config(GfSnapshot *snapshot, GfPseudonyms *pseudonyms)
{
    g_autoptr(GHashTable) lines_by_source =
        g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_ptr_array_unref);
    GF_FOREACH (GfSource, source, snapshot->sources) {
        GPtrArray *lines = gf_strings_new();
        g_ptr_array_set_size(lines, (gint)gf_source_line_count(source));
        g_hash_table_insert(lines_by_source, source, lines);
        keep_commented_settings(lines_by_source, source);
    }
    for (GfRole role = 0; role < GF_ROLE_COUNT; role++)
        GF_FOREACH (const GfStatement, statement, snapshot->config->files[role].statements)
            set_line(lines_by_source, statement->span, write_statement(pseudonyms, statement));
    GF_FOREACH (GfSource, source, snapshot->sources)
        if (source->text)
            replace_text(source, g_hash_table_lookup(lines_by_source, source));
}
