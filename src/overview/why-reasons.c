/* Slurm's states and reasons in plain words. */
#include "overview/why.h"

#include "base/moment.h"
#include "base/numbers.h"
#include "base/text.h"

#include <string.h>

#define DOUBLE_BOOKED "waits for its GPU, which Slurm also gave to job "

/* Each follows "Job N ". */
static const char *const reasons[][2] = {
    {"None", "is new, and the scheduler has not yet looked at it"},
    {"Priority", "waits its turn behind jobs of higher priority"},
    {"Resources", "is next in its partition, and waits for running jobs to free resources"},
    {"ReqNodeNotAvail,NodeDown", "needs nodes that are down, drained or reserved"},
    {"JobHeldUser", "is held by its owner; `scontrol release` lets it go"},
    {"JobHeldAdmin", "is held by an administrator or by Slurm, and only they can release it"},
    {"JobHoldMaxRequeue", "is held, as it has been requeued too often; see `scontrol release`"},
    {"JobArrayTaskLimit", "waits for other tasks of its array, which limits how many run at once"},
    {"Reservation", "waits for its reservation to begin, or to have room"},
    {"ReservationDeleted", "is held, as its reservation has been deleted"},
    {"Licenses", "waits for licenses that other jobs hold"},
    {"PartitionDown", "waits for its partition, which is down"},
    {"PartitionInactive", "waits for its partition, which is inactive"},
    {"PartitionNodeLimit",
     "asks for a number of nodes that its partition does not allow, or does not have in service"},
    {"PartitionTimeLimit", "asks for more time than its partition allows; lower its --time"},
    {"PartitionConfig", "asks for more than the nodes of its partition have, or it allows"},
    {"MaxMemPerLimit", "asks for more memory than its partition allows"},
    {"BadConstraints", "asks for a mix of features and resources that no nodes have"},
    {"InvalidAccount", "has an account that is not valid, or no longer is"},
    {"InvalidQOS", "has a QOS that is not valid, or no longer is"},
    {"AccountNotAllowed", "has an account that its partition does not allow"},
    {"QOSNotAllowed", "has a QOS that its partition or account does not allow"},
    {"QOSUsageThreshold", "waits until its account's fair share is above its QOS's threshold"},
    {"AccountingPolicy", "is kept back by a limit of its account or QOS"},
    {"Cleaning", "has been requeued, and waits for its last run to be cleaned up"},
    {"Prolog", "waits for the site's prolog to finish"},
    {"SchedDefer", "waits for the scheduler's next round"},
    {"FedJobLock", "waits for another cluster of the federation"},
    {"BurstBufferResources", "waits for room in the burst buffer"},
    {"BurstBufferStageIn", "waits for its files to be copied to the burst buffer"},
};

/* The first of the words whose key is a part of `reason`; or `otherwise`. */
static const char *find_part(const char *reason, const char *const (*words)[2], size_t count,
                             const char *otherwise)
{
    for (size_t i = 0; i < count; i++)
        if (strcasestr(reason, words[i][0]))
            return words[i][1];
    return otherwise;
}

/* Slurm has over a hundred reasons such as QOSMaxGRESPerUser, which are built from these parts. */
static char *describe_limit(const GfQueuedJob *job)
{
    static const char *const things[][2] = {
        {"GRES", "GPUs or other GRES"}, {"Cpu", "CPUs"},           {"Mem", "memory"},
        {"License", "licenses"},        {"Billing", "billing"},    {"Energy", "energy"},
        {"Wall", "run time"},           {"TimeLimit", "run time"}, {"Jobs", "running jobs"},
        {"SubmitJob", "jobs"},          {"GrpNode", "nodes"},      {"MaxNode", "nodes"},
        {"MinNode", "nodes"},
    };
    const char *reason = job->reason;
    gboolean is_account = g_str_has_prefix(reason, "Assoc");
    if (!is_account && !g_str_has_prefix(reason, "QOS") && !g_str_has_suffix(reason, "PerAccount"))
        return NULL;
    const char *thing = find_part(reason, things, G_N_ELEMENTS(things), "resources");
    const char *name = is_account ? job->account : job->qos;
    g_autofree char *owner =
        g_strdup_printf(is_account ? "its account%s%s" : "its QOS%s%s, or its partition's,",
                        name ? " " : "", name ? name : "");
    const char *over_time = strstr(reason, "Minutes") ? " over time" : "";
    if (g_str_has_prefix(reason, "QOSMin"))
        return g_strdup_printf("asks for less in %s than %s demands, and cannot start so", thing,
                               owner);
    if (strstr(reason, "PerJob") || strstr(reason, "PerNode"))
        return g_strdup_printf("asks for more %s%s than %s allows one job, and cannot start so",
                               thing, over_time, owner);
    const char *whose = strstr(reason, "PerUser") || g_str_has_prefix(reason, "AssocMax")
                            ? "for each user"
                        : strstr(reason, "PerAccount") ? "for each account"
                                                       : "for all its jobs together";
    return g_strdup_printf("would pass the limit on %s%s that %s has %s", thing, over_time, owner,
                           whose);
}

/* Reads "afterok:17_*(unfulfilled),afterany:18+5(unfulfilled)". */
static char *describe_dependency(GfExplanation *explanation)
{
    const GfQueuedJob *job = explanation->job;
    g_autoptr(GPtrArray) words = gf_text_words(job->dependency, ",?:");
    GF_FOREACH (const char, word, words)
        if (g_ascii_isdigit(*word))
            gf_numbers_add(explanation->blocking_jobs, (guint32)g_ascii_strtoull(word, NULL, 10));
    return g_strdup_printf(g_str_equal(job->reason, "Dependency")
                               ? "waits for the jobs that it depends on: %s"
                               : "will never start, as a job that it depends on did not end as "
                                 "it demands: %s",
                           job->dependency ? job->dependency : "none is named");
}

static char *describe_pending(GfExplanation *explanation, gint64 now)
{
    const GfQueuedJob *job = explanation->job;
    if (g_str_has_prefix(job->reason, "Dependency"))
        return describe_dependency(explanation);
    if (g_str_equal(job->reason, "BeginTime")) {
        g_autofree char *time = gf_moment_brief(job->eligible, now);
        return job->hold ? g_strdup_printf("was %s; it may start again from %s", job->hold, time)
                         : g_strdup_printf("may not start before %s, by its --begin or because it "
                                           "was requeued",
                                           time);
    }
    for (size_t i = 0; i < G_N_ELEMENTS(reasons); i++)
        if (gf_text_list_has(reasons[i][0], job->reason))
            return g_strdup(reasons[i][1]);
    char *limit = describe_limit(job);
    return limit ? limit : g_strconcat("waits for what Slurm calls ", job->reason, NULL);
}

static char *describe_begun(GfExplanation *explanation, gint64 now)
{
    const GfQueuedJob *job = explanation->job;
    const char *nodes = job->nodes ? job->nodes : "no node";
    gint64 rival = job->hold ? gf_text_number_between(job->hold, DOUBLE_BOOKED, "") : GF_UNKNOWN;
    g_autofree char *start = gf_moment_brief(job->start, now);
    g_autofree char *end = gf_moment_brief(job->end, now);
    if (g_str_equal(job->state, "RUNNING") && rival != GF_UNKNOWN) {
        gf_numbers_add(explanation->blocking_jobs, rival);
        return g_strdup_printf("looks as if it runs on %s, but gpufence holds it back: it %s. The "
                               "wait does not count against its time limit",
                               nodes, job->hold);
    }
    if (g_str_equal(job->state, "RUNNING"))
        return g_strdup_printf("does not wait: it has run on %s since %s", nodes, start);
    if (g_str_equal(job->state, "CONFIGURING"))
        return g_strdup_printf("has been given %s, and waits for the boot or prolog there", nodes);
    if (gf_text_list_has("SUSPENDED,STOPPED", job->state))
        return g_strdup_printf("is suspended on %s, %s", nodes,
                               job->priority == 0 ? "until an administrator resumes it"
                                                  : "for another job or by a signal");
    if (g_str_equal(job->state, "COMPLETING"))
        return g_strdup("does not wait: it is ending");
    return g_strdup_printf("does not wait: it ended at %s, as %s", end, job->state);
}

void gf_why_tell_slurms_reason(GfExplanation *explanation, gint64 now)
{
    const GfQueuedJob *job = explanation->job;
    gboolean is_pending =
        job->reason &&
        gf_text_list_has("PENDING,REQUEUED,REQUEUE_HOLD,REQUEUE_FED,SPECIAL_EXIT,RESV_DEL_HOLD",
                         job->state);
    g_autofree char *words =
        is_pending ? describe_pending(explanation, now) : describe_begun(explanation, now);
    explanation->reason = g_strdup_printf("Job %" PRId64 " %s.", job->id, words);
}
