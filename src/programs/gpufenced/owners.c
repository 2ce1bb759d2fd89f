#include "programs/gpufenced/owners.h"

#include "base/moment.h"
#include "base/numbers.h"
#include "base/text.h"
#include "ledger/spool.h"
#include "slurm/slurm-helper.h"

#include <pwd.h>

/* `seconds` is for how long the job must have been running. */
static char *ask(const char *verb, const GfWatchedJob *job, gint64 seconds, GError **error)
{
    g_autoptr(GArray) numbers = gf_numbers_new();
    gf_numbers_add(numbers, job->entry->job);
    gf_numbers_add(numbers, seconds);
    return gf_slurm_helper_command(verb, numbers, error);
}

/* `verb` is tell or cancel. The text follows "job N ", and goes in the log too. */
static gboolean send_text(const char *verb, const GfWatchedJob *job, gint64 seconds,
                          const char *text, GError **error)
{
    g_autofree char *line = g_strdup_printf("job %" PRId64 " %s", job->entry->job, text);
    g_autofree char *printable = gf_text_printable(line);
    g_setenv(GF_MESSAGE_VARIABLE, printable, TRUE);
    g_autofree char *answer = ask(verb, job, seconds, error);
    if (answer)
        gf_spool_notice(printable);
    return answer != NULL;
}

static gboolean lists(const GPtrArray *names, const json_t *job, const char *key)
{
    const char *own = json_string_value(json_object_get(job, key));
    GF_FOREACH (const char, name, names)
        if (own && g_ascii_strcasecmp(name, own) == 0)
            return TRUE;
    return FALSE;
}

/* A user whom the name service cannot name just now may be listed, and so is exempt. */
static gboolean is_exempt(const GfUseSettings *site, const GfWatchedJob *job, const json_t *record)
{
    const struct passwd *user = getpwuid((uid_t)job->entry->uid);
    g_autofree char *uid = g_strdup_printf("%" PRId64, job->entry->uid);
    return (site->exempt_users->len > 0 &&
            (!user || gf_strings_contain(site->exempt_users, user->pw_name) ||
             gf_strings_contain(site->exempt_users, uid))) ||
           lists(site->exempt_accounts, record, "account") ||
           lists(site->exempt_qos, record, "qos") ||
           lists(site->exempt_partitions, record, "partition") ||
           lists(site->exempt_reservations, record, "reservation");
}

/* The controller's record; an empty one unless the job has been running for `seconds`. */
static json_t *describe(const GfWatchedJob *job, gint64 seconds, GError **error)
{
    g_autofree char *answer = ask("describe", job, seconds, error);
    return answer ? json_loads(answer, 0, NULL) : NULL;
}

typedef struct {
    gboolean is_all, has_news;
    gint64 shortest; /* seconds */
} Idleness;

/* "on n1 has not used /dev/nvidia0 for 1h (not open)", or NULL if no GPU is idle. */
static char *describe_idle(const GfWatchedJob *job, Idleness *idleness)
{
    g_autoptr(GPtrArray) parts = gf_strings_new();
    *idleness = (Idleness){.is_all = TRUE, .shortest = G_MAXINT64};
    GF_FOREACH (const GfWatchedGpu, gpu, job->gpus) {
        idleness->is_all &= gpu->use->idle;
        if (!gpu->use->idle)
            continue;
        idleness->has_news |= !gpu->is_told;
        idleness->shortest = MIN(idleness->shortest, gpu->use->unused);
        g_ptr_array_add(parts, gf_job_gpu_describe_idle(gpu->use));
    }
    g_autofree char *list = gf_strings_join(parts, ", ");
    return parts->len ? g_strdup_printf("on %s has not used %s", job->entry->node, list) : NULL;
}

static void cancel(GfWatchedJob *job, gint64 seconds, const char *cause, GError **error)
{
    g_autofree char *text = g_strdup_printf("%s, and is cancelled.", cause);
    job->is_cancelled = send_text("cancel", job, seconds, text, error);
}

static gboolean warn(GfWatchedJob *job, const char *cause, const char *remedy, gint64 grace,
                     GError **error)
{
    g_autofree char *span = gf_seconds_describe(grace);
    g_autofree char *text =
        g_strdup_printf("%s. Unless it %s, it will be cancelled in %s.", cause, remedy, span);
    return send_text("tell", job, 0, text, error);
}

static gboolean advise(GfWatchedJob *job, const GfSettings *settings, const char *cause,
                       const char *advice, GError **error)
{
    g_autofree char *text = g_strdup_printf("%s. %s", cause, advice);
    return settings->tell_jobs == GF_TELL_NONE || send_text("tell", job, 0, text, error);
}

/* A moment is rounded down, so the grace is over only once a further second has begun. */
static gboolean is_in_grace(gint64 warned, gint64 grace)
{
    return warned && gf_watch_now() <= warned + grace;
}

static void act_on_idle(GfWatchedJob *job, const GfSettings *settings, GError **error)
{
    Idleness idleness;
    g_autofree char *cause = describe_idle(job, &idleness);
    const GfUseSettings *site = settings->idle;
    gboolean may_cancel = cause && idleness.is_all && site && site->cancel;
    if (!may_cancel)
        job->idle_warned = 0;
    if (!cause || (!idleness.has_news && !may_cancel) ||
        is_in_grace(job->idle_warned, gf_settings_idle_grace(settings)))
        return;
    g_autoptr(json_t) record = describe(job, idleness.shortest - 1, error);
    if (!record)
        return;
    if (json_object_size(record) == 0) {
        GF_FOREACH (GfWatchedGpu, gpu, job->gpus) {
            gpu->use->idle_total = gpu->idle_before;
            gf_watched_gpu_set_used(job, gpu);
        }
        return;
    }
    gf_watch_mark_entry(job->entry, offsetof(GfEntry, was_idle));
    /* This node cannot tell what the job does on others. */
    if (may_cancel &&
        (!json_is_true(json_object_get(record, "one_node")) || is_exempt(site, job, record))) {
        may_cancel = FALSE;
        job->idle_warned = 0;
    }
    if (may_cancel && job->idle_warned)
        cancel(job, idleness.shortest - 1, cause, error);
    else if (may_cancel && warn(job, cause, "uses a GPU", gf_settings_idle_grace(settings), error))
        job->idle_warned = gf_watch_now();
    else if (!may_cancel && idleness.has_news)
        advise(job, settings, cause, "Others may be waiting: end the job, or ask for fewer GPUs.",
               error);
    GF_FOREACH (GfWatchedGpu, gpu, job->gpus)
        gpu->is_told |= gpu->use->idle && !*error;
}

static void act_on_memory(GfWatchedJob *job, const GfSettings *settings, GError **error)
{
    g_autofree char *amount = NULL;
    GF_FOREACH (const GfWatchedGpu, gpu, job->gpus)
        if (!amount && gf_job_gpu_is_over_memory(gpu->use))
            amount = gf_job_gpu_describe_memory(gpu->use);
    const GfUseSettings *site = settings->shards;
    gboolean may_cancel = amount && site && site->cancel;
    gint64 grace = gf_settings_shard_grace(settings);
    if (!may_cancel)
        job->memory_warned = 0;
    if (!amount || (job->is_told_of_memory && !may_cancel) ||
        is_in_grace(job->memory_warned, grace))
        return;
    gint64 seconds = job->memory_warned ? gf_watch_now() - job->memory_warned - 1 : 0;
    g_autoptr(json_t) record = describe(job, seconds, error);
    if (json_object_size(record) == 0) {
        job->memory_warned = 0;
        return;
    }
    g_autofree char *cause = g_strdup_printf("on %s has %s", job->entry->node, amount);
    may_cancel = may_cancel && !is_exempt(site, job, record);
    if (may_cancel && job->memory_warned)
        cancel(job, seconds, cause, error);
    else if (may_cancel && warn(job, cause, "frees the rest", grace, error))
        job->memory_warned = gf_watch_now();
    else if (!may_cancel && !job->is_told_of_memory)
        advise(job, settings, cause, "The card's other jobs may fail: ask for more shards.", error);
    job->is_told_of_memory |= !*error;
}

gboolean gf_owners_act(GfWatchedJob *job, const GfSettings *settings)
{
    g_autoptr(GError) error = NULL;
    if (!job->is_cancelled)
        act_on_idle(job, settings, &error);
    if (!job->is_cancelled && !error)
        act_on_memory(job, settings, &error);
    if (!error)
        return TRUE;
    g_autofree char *text =
        g_strdup_printf("job %" PRId64 " could not be told of its use of GPUs: %s", job->entry->job,
                        error->message);
    gf_spool_notice(text);
    return FALSE;
}
