#include "rules/drain-reason.h"

#include "base/text.h"
#include "rules/rules.h"

#include <string.h>

#define REASON "gpufence: "

char *gf_health_reason(const GPtrArray *rules)
{
    g_autofree char *list = gf_strings_join(rules, ", ");
    return g_strconcat(REASON, list, NULL);
}

GPtrArray *gf_health_parse_reason(const char *reason)
{
    if (!reason || !g_str_has_prefix(reason, REASON))
        return NULL;
    g_autoptr(GPtrArray) rules = gf_text_words(reason + strlen(REASON), ", ");
    GF_FOREACH (const char, rule, rules)
        if (!gf_rule_find(rule))
            return NULL;
    return rules->len > 0 ? g_steal_pointer(&rules) : NULL;
}
