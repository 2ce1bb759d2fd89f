#include "model/reason.h"

#include "base/text.h"

#include <string.h>

#define WITHHELD "withheld"
/* Slurm's own are far shorter. */
#define MAX_LENGTH 2048

#define GRES "(gres/)?(?<gres>[\\w-]+)"
#define TYPE "(?<type>[^\\s,]+)"
#define LESS "\\((?<found>\\d+) < (?<wanted>\\d+)\\)"
#define NODE "node (?<name>[^\\s,]+)"
#define SOCKET "doesn't match socket boundaries\\. \\(Socket \\d+ is cores \\d+-\\d+\\)"

/*
 * As validate_node_specs(), gres.c and the callers of drain_nodes() write them, from 20.11
 * to 26.05. The group `name` is the site's own word, and `advice` differs with each release.
 */
static const struct {
    GfFaultKind kind;
    const char *pattern;
} wordings[] = {
    {GF_FAULT_GRES_LOW, GRES " count reported lower than configured " LESS},
    {GF_FAULT_GRES_LOW, GRES "(:" TYPE ")? count too low " LESS},
    {GF_FAULT_GRES_CHANGED,
     GRES " count changed and jobs are using them \\((?<wanted>\\d+) != (?<found>\\d+)\\)"},
    {GF_FAULT_GRES_CHANGED, GRES " type changed and jobs are using them"},
    {GF_FAULT_GRES_TYPE, GRES " type \\(" TYPE "\\) reported but not configured"},
    {GF_FAULT_GRES_LINKS, "Invalid GRES index \\(\\d+ >= \\d+\\)"},
    {GF_FAULT_GRES_LINKS,
     "Invalid GRES Links value \\(\\S*\\) on " NODE ": ?(Link value '-?\\d+' < -2|"
     "end_ptr\\[0\\]='.' != ','|i=\\d+ >= link_len=\\d+\\.)"},
    {GF_FAULT_GRES_UNREADABLE, "Could not unpack gres data"},
    {GF_FAULT_CORES_LISTED, GRES " GRES core specification [\\d,-]+ (for " NODE " )?" SOCKET},
    {GF_FAULT_CORES_DETECTED,
     GRES " GRES autodetected core affinity [\\d,-]+ on " NODE " " SOCKET "(?<advice>\\.[^,:]*)?"},
    {GF_FAULT_RESTRICTED_NO_GPU, "RestrictedCoresPerGPU=\\d+ but no gpus on " NODE},
    {GF_FAULT_RESTRICTED_NO_CORES,
     "RestrictedCoresPerGPU=\\d+ but the gpus given don't have any topology on " NODE},
    {GF_FAULT_RESTRICTED_TOO_MANY,
     "RestrictedCoresPerGPU: We can't restrict \\d+ core\\(s\\) per gpu\\. GPU \\S+ doesn't have "
     "access to that many unique cores \\(\\d+\\)\\."},
    {GF_FAULT_CPUS_LOW, "Low (socket\\*core\\*thread count|CPUs)"},
    {GF_FAULT_CORE_SPEC, "CoreSpec differ"},
    {GF_FAULT_CORE_COUNT, "Bad core count"},
    {GF_FAULT_MEMORY_LOW,
     "Low RealMemory( \\(reported:(?<found>\\d+) < [\\d.]+% of configured:(?<wanted>\\d+)\\))?"},
    {GF_FAULT_DISK_LOW, "Low TmpDisk"},
    {GF_FAULT_FEATURES,
     "Reported active features \\((?<name>\\S*\\) are not a superset of currently "
     "active changeable features \\(\\S*|" WITHHELD ")\\)"},
    {GF_FAULT_FEATURES, "Failed to set node feature\\(s\\): '(?<name>[^']*)'"},
    {GF_FAULT_DYNAMIC_LINE,
     "Failed to (parse dynamic_conf nodeline|set topology '(?<name>[^']*)')"},
    {GF_FAULT_SILENT, "Not responding"},
    {GF_FAULT_NO_ADDRESS, "NO NETWORK ADDRESS FOUND"},
    {GF_FAULT_REBOOTED, "Node unexpectedly rebooted"},
    {GF_FAULT_NOT_BOOTED, "ResumeTimeout reached"},
    {GF_FAULT_KILL_FAILED, "Kill task failed( \\(JobId=\\d+ StepId=\\w+\\))?"},
    {GF_FAULT_SCRIPT_FAILED, "Prolog error|Epilog error|Prolog/Epilog failure"},
    {GF_FAULT_JOB_FAILED, "Job env setup error|batch job complete failure|Duplicate jobid"},
    {GF_FAULT_SPOOL_FULL, "SlurmdSpoolDir is full"},
};

static gpointer compile_wordings(gpointer expressions)
{
    for (size_t i = 0; i < G_N_ELEMENTS(wordings); i++)
        ((GRegex **)expressions)[i] =
            g_regex_new(wordings[i].pattern, G_REGEX_RAW | G_REGEX_ANCHORED, 0, NULL);
    return expressions;
}

static void fault_free(gpointer data)
{
    GfFault *fault = data;
    g_free(fault->gres);
    g_free(fault->type);
    g_free(fault->public_text);
    g_free(fault);
}

/* NULL if the group is not in the pattern, or is empty. */
static char *fetch(const GMatchInfo *match, const char *group)
{
    g_autofree char *text = g_match_info_fetch_named(match, group);
    return text && *text ? g_steal_pointer(&text) : NULL;
}

static void replace_group(GString *text, const GMatchInfo *match, const char *group, const char *by)
{
    int start, end;
    if (g_match_info_fetch_named_pos(match, group, &start, &end) && start >= 0)
        g_string_insert(g_string_erase(text, start, end - start), start, by);
}

static GfFault *fault_new(GfFaultKind kind, const GMatchInfo *match)
{
    g_autofree char *whole = g_match_info_fetch(match, 0);
    GString *text = g_string_new(whole);
    replace_group(text, match, "advice", "");
    replace_group(text, match, "name", WITHHELD);
    g_autofree char *found = fetch(match, "found"), *wanted = fetch(match, "wanted");
    GfFault *fault = g_new(GfFault, 1);
    *fault = (GfFault){kind,
                       fetch(match, "gres"),
                       fetch(match, "type"),
                       gf_text_number(found),
                       gf_text_number(wanted),
                       g_string_free(text, FALSE)};
    return fault;
}

/* Adds the fault with which `text` starts, and returns its length; or returns 0. */
static int read_fault(const char *text, GPtrArray *faults)
{
    static GRegex *expressions[G_N_ELEMENTS(wordings)];
    static GOnce once = G_ONCE_INIT;
    g_once(&once, compile_wordings, expressions);
    for (size_t i = 0; i < G_N_ELEMENTS(wordings); i++) {
        g_autoptr(GMatchInfo) match = NULL;
        int end = 0;
        if (g_regex_match(expressions[i], text, 0, &match)) {
            g_ptr_array_add(faults, fault_new(wordings[i].kind, match));
            g_match_info_fetch_pos(match, 0, NULL, &end);
            return end;
        }
    }
    return 0;
}

GPtrArray *gf_reason_parse(const char *reason)
{
    GPtrArray *faults = g_ptr_array_new_with_free_func(fault_free);
    if (!reason || strlen(reason) > MAX_LENGTH)
        return faults;
    /* Slurm joins the faults of one registration with a comma or nothing, and later news with " :
     * ". */
    for (int length; *reason; reason += strspn(reason, ",: ")) {
        if (!(length = read_fault(reason, faults))) {
            if (faults->len > 0 && !g_str_has_prefix(reason - strlen(" : "), " : "))
                g_ptr_array_set_size(faults, 0);
            break;
        }
        reason += length;
    }
    return faults;
}

char *gf_reason_anonymize(const char *reason)
{
    g_autoptr(GPtrArray) faults = gf_reason_parse(reason);
    g_autoptr(GPtrArray) texts = g_ptr_array_new();
    GF_FOREACH (const GfFault, fault, faults)
        g_ptr_array_add(texts, fault->public_text);
    return faults->len > 0 ? gf_strings_join(texts, ", ") : g_strdup(WITHHELD);
}
