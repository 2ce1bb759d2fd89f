#include "programs/gpufence/draining.h"

#include "base/text.h"
#include "host/command.h"
#include "slurm/commands/client.h"
#include "slurm/drains.h"

#include <string.h>

/* The other nodes that gpufence keeps drained: all of them, and those with an earlier name. */
typedef struct {
    guint all, earlier;
} Others;

/* With a NULL reason it undrains, which leaves a node that is down as it is. */
static gboolean set_drain(const char *node, const char *reason, GError **error)
{
    g_autofree char *name = g_strconcat("NodeName=", node, NULL);
    g_autofree char *why = reason ? g_strconcat("Reason=", reason, NULL) : NULL;
    const char *const words[] = {
        "scontrol", "update", name, reason ? "State=DRAIN" : "State=UNDRAIN", why, NULL};
    g_auto(GStrv) environment = gf_slurm_environment();
    g_autofree char *output = gf_command_output(words, environment, error);
    return output != NULL;
}

static gboolean count_others(const char *node, Others *others, GError **error)
{
    g_autoptr(GHashTable) drains = gf_drains_read(NULL, error);
    if (!drains)
        return FALSE;
    *others = (Others){0};
    GHashTableIter iterator;
    gpointer name, drain;
    g_hash_table_iter_init(&iterator, drains);
    while (g_hash_table_iter_next(&iterator, &name, &drain)) {
        g_autoptr(GPtrArray) rules = gf_health_parse_reason(((const GfDrain *)drain)->reason);
        others->all += rules && strcmp(name, node) != 0;
        others->earlier += rules && strcmp(name, node) < 0;
    }
    return TRUE;
}

static void tell_of_limit(const GfHealth *health, GString *line)
{
    g_string_append_printf(line, "; not drained, as [health] max_drained allows %u node%s",
                           health->limit, gf_plural(health->limit));
}

/*
 * Nodes cannot lock each other out, so each counts again after its own drain, and backs off if
 * there are too many. The last of those that stay has seen them all.
 */
static gboolean drain(const GfHealth *health, const char *reason, GString *line, gboolean *is_held,
                      GError **error)
{
    Others others;
    if (!count_others(health->node, &others, error))
        return FALSE;
    if (others.all < health->limit) {
        if (!set_drain(health->node, reason, error))
            return FALSE;
        *is_held = count_others(health->node, &others, NULL) && others.all < health->limit;
        if (!*is_held && !set_drain(health->node, NULL, error))
            return FALSE;
    }
    if (*is_held)
        g_string_append(line, "; drained");
    else
        tell_of_limit(health, line);
    return TRUE;
}

/*
 * There are too many only if a check was killed before it could back off, or the limit was lowered.
 */
static gboolean keep(const GfHealth *health, const char *reason, const char *former, GString *line,
                     gboolean *is_held, GError **error)
{
    Others others;
    if (!count_others(health->node, &others, error))
        return FALSE;
    *is_held = others.earlier < health->limit;
    if (!*is_held) {
        tell_of_limit(health, line);
        return set_drain(health->node, NULL, error);
    }
    g_string_append(line, "; still drained");
    return g_str_equal(reason, former) || set_drain(health->node, reason, error);
}

static gboolean resume(const GfHealth *health, const GPtrArray *rules, GString *line,
                       gboolean *is_held, GError **error)
{
    GF_FOREACH (const char, rule, rules) {
        *is_held =
            gf_strings_contain(health->skipped, rule) || gf_strings_contain(health->unsure, rule);
        if (*is_held) {
            g_string_append_printf(line, "; still drained, as %s could not be checked", rule);
            return TRUE;
        }
    }
    if (!set_drain(health->node, NULL, error))
        return FALSE;
    g_string_append(line, "; resumed");
    return TRUE;
}

gboolean gf_draining_tend(const GfHealth *health, gint32 spread, GString *line, gboolean *is_held,
                          GError **error)
{
    gboolean is_sick = health->own->len > 0;
    if (is_sick)
        g_usleep((gulong)g_random_int_range(0, spread));
    g_autoptr(GHashTable) drains = gf_drains_read(health->node, error);
    if (!drains)
        return FALSE;
    const GfDrain *present = g_hash_table_lookup(drains, health->node);
    if (!present)
        return !is_sick || gf_fail(error, "it is in no partition");

    g_autoptr(GPtrArray) rules = gf_health_parse_reason(present->reason);
    g_autofree char *reason = gf_health_reason(health->own);
    if (rules && present->is_drained && !present->awaits_reboot)
        return is_sick ? keep(health, reason, present->reason, line, is_held, error)
                       : resume(health, rules, line, is_held, error);
    if (is_sick && !present->reason && !present->awaits_reboot)
        return drain(health, reason, line, is_held, error);

    g_autofree char *common = gf_strings_join(health->common, ", ");
    if (is_sick)
        g_string_append(line, "; left as it is, being out of service already");
    else if (health->unsure->len > 0)
        g_string_append(line, "; not drained, as Slurm's numbering of its GPUs is only a guess");
    else if (*common)
        g_string_append_printf(line, "; not drained, as Slurm's files give other nodes %s too",
                               common);
    return TRUE;
}
