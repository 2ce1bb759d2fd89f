#include "programs/gpufence/cli.h"

#include "base/text.h"
#include "model/rule-names.h"
#include "report/report.h"
#include "rules/rules.h"

#define LINE_WIDTH 80

static json_t *rule_to_json(const GfRule *rule)
{
    return json_pack("{s:s, s:s, s:s, s:s}", "rule", rule->name, "summary", rule->summary,
                     "explanation", rule->story, "fix", rule->fix);
}

static int list_rules(gboolean json, GError **error)
{
    g_autoptr(GString) out = g_string_new(NULL);
    g_autoptr(json_t) rules = json_array();
    for (const GfRule *rule = gf_rules; rule->name; rule++) {
        g_string_append_printf(out, "%-24s %s\n", rule->name, rule->summary);
        json_array_append_new(rules, rule_to_json(rule));
    }
    if (!json)
        return gf_print_text(out, GF_EXIT_CLEAN, error);
    return gf_print_json(json_pack("{s:i, s:O}", "schema", GF_JSON_SCHEMA, "rules", rules),
                         GF_EXIT_CLEAN, error);
}

static int explain_rule(const char *name, gboolean json, GError **error)
{
    const GfRule *rule = gf_rule_find(name);
    if (!rule) {
        g_autoptr(GPtrArray) names = gf_rule_names();
        gf_fail(error, "unknown rule %s; the nearest is %s", name, gf_text_nearest(name, names));
        return GF_EXIT_TROUBLE;
    }
    if (json) {
        json_t *object = json_pack("{s:i}", "schema", GF_JSON_SCHEMA);
        json_object_update_new(object, rule_to_json(rule));
        return gf_print_json(object, GF_EXIT_CLEAN, error);
    }
    g_autoptr(GString) out = g_string_new(NULL);
    g_string_printf(out, "%s: %s\n\nWhat happens\n", rule->name, rule->summary);
    gf_text_append_wrapped(out, rule->story, "  ", LINE_WIDTH);
    g_string_append(out, "\nFix\n");
    gf_text_append_wrapped(out, rule->fix, "  ", LINE_WIDTH);
    return gf_print_text(out, GF_EXIT_CLEAN, error);
}

int gf_command_explain(char **arguments, GError **error)
{
    gboolean json = FALSE;
    g_auto(GStrv) names = NULL;
    const GOptionEntry entries[] = {
        {"json", 0, 0, G_OPTION_ARG_NONE, &json, "Print JSON", NULL},
        {G_OPTION_REMAINING, 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &names, NULL, "[RULE]"},
        {0},
    };
    if (!gf_parse_arguments(
            arguments, "Tells what a rule looks for and how to fix it. With no rule, lists them.",
            entries, NULL, error))
        return GF_EXIT_TROUBLE;
    if (names && names[1]) {
        gf_fail(error, "explain takes one rule");
        return GF_EXIT_TROUBLE;
    }
    return names ? explain_rule(names[0], json, error) : list_rules(json, error);
}
