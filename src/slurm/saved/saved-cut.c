#include "slurm/saved/saved-cut.h"

#include <string.h>

/* Keys that every release prints, in its order. */
static const struct {
    const char *lesser; /* early, and of no interest to whoever picks lines */
    const char *needed; /* without the facts up to here, the record misleads */
    const char *last;   /* the facts end here */
} marks[] = {
    [GF_SAVED_NODE] = {"ActiveFeatures", "State", "AllocTRES"},
    [GF_SAVED_JOB] = {"SubmitTime", "NumNodes", "WorkDir"},
    [GF_SAVED_PARTITION] = {"AllowGroups", "State", "MaxMemPerNode"},
};

gboolean gf_saved_is_whole(GfSavedKind kind, char **words)
{
    if (kind == GF_SAVED_PARTITION)
        return gf_saved_has(words, "MaxMemPerNode") || gf_saved_has(words, "MaxMemPerCPU");
    return gf_saved_has(words, marks[kind].last);
}

/* After AllocTRES come the watts, and then a drained node's reason, which ends in [user@time]. */
static gboolean lacks_node_tail(char **words, const char *text)
{
    const char *state = gf_saved_find(words, "State"), *reason = strstr(text, "Reason=");
    if (!gf_saved_has(words, "BootTime"))
        return FALSE;
    if (reason)
        return !strpbrk(reason, "]\n");
    return !gf_saved_has(words, "CurrentWatts") || (state && strstr(state, "DRAIN"));
}

/* The GPUs that a job asked for come last, after a batch job's files. */
static gboolean lacks_job_tail(char **words)
{
    return gf_saved_has(words, "SubmitTime") &&
           g_strcmp0(gf_saved_find(words, "BatchFlag"), "1") == 0 && !gf_saved_has(words, "StdOut");
}

GfCut gf_saved_find_cut(GfSavedKind kind, char **words, const char *text, gboolean peers_are_whole)
{
    if (gf_saved_is_whole(kind, words))
        return (kind == GF_SAVED_NODE && lacks_node_tail(words, text)) ||
                       (kind == GF_SAVED_JOB && lacks_job_tail(words))
                   ? GF_CUT_TAIL
                   : GF_CUT_NONE;
    if (!gf_saved_has(words, marks[kind].needed))
        return GF_CUT_FACTS;
    if (!peers_are_whole && !gf_saved_has(words, marks[kind].lesser))
        return GF_CUT_NONE;
    /* A job's GPUs, and a partition's defaults, come between. */
    return kind == GF_SAVED_NODE || gf_saved_has(words, "MinCPUsNode") ? GF_CUT_TAIL : GF_CUT_FACTS;
}

gboolean gf_saved_is_inner_line(const char *line)
{
    static const char *const keys[] = {"CfgTRES", "AllocTRES", "CurrentWatts", "WorkDir",
                                       "StdOut",  "NumNodes",  "JobDefaults"};
    for (size_t i = 0; i < G_N_ELEMENTS(keys); i++)
        if (gf_saved_match(line, keys[i]))
            return TRUE;
    return FALSE;
}

gboolean gf_saved_is_ellipsis(const char *line)
{
    static const char *const signs[] = {"...", "…", "snip", "truncated", "--More--"};
    line += strspn(line, "[<(");
    for (size_t i = 0; i < G_N_ELEMENTS(signs); i++)
        if (g_ascii_strncasecmp(line, signs[i], strlen(signs[i])) == 0)
            return line[strcspn(line, "=\n")] != '=';
    return FALSE;
}
