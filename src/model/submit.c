#include "model/submit.h"

#include "base/text.h"

#include <string.h>

const char *const gf_response_names[] = {"unset", "allow", "warn", "reject", "reserve", NULL};
static const char *const strictness_names[] = {"unset", "no", "yes", NULL};

// clang-format off
GF_DEFINE_RECORD(GfSubmitRules, gf_submit_rules, NULL,
    GF_FIELD(GfSubmitRules, partition, TEXT, PRIVATE_PARTITION),
    GF_FIELD_AMONG(GfSubmitRules, no_gpu, gf_response_names),
    GF_FIELD_AMONG(GfSubmitRules, stranding, gf_response_names),
    GF_FIELD_AMONG(GfSubmitRules, strict, strictness_names),
    GF_FIELD(GfSubmitRules, exempt_users, NAMES, PRIVATE_USER),
    GF_FIELD(GfSubmitRules, exempt_accounts, NAMES, PRIVATE_USER),
    GF_FIELD(GfSubmitRules, exempt_qos, NAMES, PRIVATE_PARTITION),
    GF_FIELD(GfSubmitRules, exempt_reservations, NAMES, PRIVATE_PARTITION));
// clang-format on

gboolean gf_gres_is_spare(const char *item)
{
    g_autofree char *name = g_strndup(item, strcspn(item, ":"));
    return gf_text_list_has(GF_SPARE_CPUS "," GF_SPARE_MEMORY, name);
}

static void add_names(GPtrArray *names, const GPtrArray *more)
{
    GF_FOREACH (const char, name, more)
        g_ptr_array_add(names, g_strdup(name));
}

static void overlay(GfSubmitRules *rules, const GPtrArray *all, const char *partition)
{
    GF_FOREACH (const GfSubmitRules, set, all) {
        if (g_strcmp0(set->partition, partition) != 0)
            continue;
        if (set->no_gpu != GF_RESPONSE_UNSET)
            rules->no_gpu = set->no_gpu;
        if (set->stranding != GF_RESPONSE_UNSET)
            rules->stranding = set->stranding;
        if (set->strict != GF_STRICT_UNSET)
            rules->strict = set->strict;
        add_names(rules->exempt_users, set->exempt_users);
        add_names(rules->exempt_accounts, set->exempt_accounts);
        add_names(rules->exempt_qos, set->exempt_qos);
        add_names(rules->exempt_reservations, set->exempt_reservations);
    }
}

GfSubmitRules *gf_submit_rules_for(const GPtrArray *all, const char *partition)
{
    GfSubmitRules *rules = gf_record_new(&gf_submit_rules_type);
    rules->partition = g_strdup(partition);
    rules->no_gpu = rules->stranding = GF_RESPONSE_WARN;
    overlay(rules, all, NULL);
    overlay(rules, all, partition);
    return rules;
}

gboolean gf_submit_rules_reserve(const GPtrArray *all)
{
    GF_FOREACH (const GfSubmitRules, rules, all)
        if (rules->stranding == GF_RESPONSE_RESERVE)
            return TRUE;
    return FALSE;
}

/* Slurm stores accounts and QOS in lower case, whatever was typed. */
static gboolean lists_in_any_case(const GPtrArray *names, const char *wanted)
{
    GF_FOREACH (const char, name, names)
        if (wanted && g_ascii_strcasecmp(name, wanted) == 0)
            return TRUE;
    return FALSE;
}

/* A job may run in any of the reservations that it names. */
static gboolean lists_each(const GPtrArray *names, const char *list)
{
    if (names->len == 0)
        return FALSE;
    g_autoptr(GPtrArray) wanted = gf_text_words(list, ",");
    GF_FOREACH (const char, name, wanted)
        if (!gf_strings_contain(names, name))
            return FALSE;
    return wanted->len > 0;
}

gboolean gf_submit_rules_exempt(const GfSubmitRules *rules, const GfSubmitter *submitter)
{
    return (submitter->user && gf_strings_contain(rules->exempt_users, submitter->user)) ||
           lists_in_any_case(rules->exempt_accounts, submitter->account) ||
           lists_in_any_case(rules->exempt_qos, submitter->qos) ||
           lists_each(rules->exempt_reservations, submitter->reservations);
}
