#include "report/losses.h"

#include "base/moment.h"
#include "base/text.h"
#include "model/gres.h"
#include "model/hostlist.h"
#include "report/advice.h"
#include "report/report.h"
#include "report/share.h"
#include "report/sharing.h"
#include "report/use.h"

#define MAX_ROWS 10
#define MAX_JSON_ROWS 1000
#define LOSS_HEADINGS " Stranded GPU-hours| While jobs waited"

static const struct {
    const char *key, *title, *headings;
} breakdowns[GF_BREAKDOWN_COUNT] = {
    [GF_BY_DAY] = {"days", NULL, NULL},
    [GF_BY_WEEK] = {"weeks", "By week", "Week of|" LOSS_HEADINGS "| Of all GPU time"},
    [GF_BY_PARTITION] = {"partitions", "By partition", "Partition|" LOSS_HEADINGS "| Jobs"},
    [GF_BY_USER] = {"users", "By user", "User|" LOSS_HEADINGS "| Jobs"},
    [GF_BY_SHAPE] = {"shapes", "By request", "Request for a node|" LOSS_HEADINGS "| Jobs"},
};

static const struct {
    const char *key, *setting, *effect;
} policies[GF_WOULD_COUNT] = {
    [GF_WOULD_STOP_NO_GPU] = {"no_gpu", "no_gpu = warn, reject", "warned, refused"},
    [GF_WOULD_STOP_STRANDING] = {"stranding", "stranding = warn, reject", "warned, refused"},
    [GF_WOULD_REFUSE_RESERVE] = {"reserve_refused", "stranding = reserve", "refused"},
    [GF_WOULD_QUEUE_RESERVE] = {"reserve_queued", "stranding = reserve", "queued"},
};

/* One of the notable jobs, in words. */
typedef struct {
    const GfHistoryJob *job;
    const GfJobOutcome *outcome;
    const char *user, *partition;
    char *id, *shape;
    GPtrArray *policies;
    GfUse used; /* on each of its nodes, as in `shape` */
} Notable;

static void notable_clear(Notable *notable)
{
    g_free(notable->id);
    g_free(notable->shape);
    g_ptr_array_unref(notable->policies);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Notable, notable_clear)

static Notable find_notable(const GfLosses *losses, guint rank)
{
    const GfHistory *history = losses->history;
    guint32 position = g_array_index(losses->notable, guint32, rank);
    const GfHistoryJob *job = &g_array_index(history->jobs, GfHistoryJob, position);
    const GfJobOutcome *outcome = &losses->outcomes[position];
    Notable notable = {
        .job = job,
        .outcome = outcome,
        .user = history->users.names->pdata[job->user],
        .partition = history->partitions.names->pdata[job->partition],
        .id = gf_history_job_id(job),
        .shape = gf_history_job_shape(job, outcome->is_whole_node),
        .policies = g_ptr_array_new(),
    };
    guint32 nodes = MAX(job->nodes, 1);
    notable.used =
        (GfUse){(double)outcome->cpus_used / nodes,
                outcome->memory_used ? gf_divide_up(outcome->memory_used, nodes) : GF_UNKNOWN};
    for (GfWould would = 0; would < GF_WOULD_COUNT; would++)
        if (outcome->would & 1U << would)
            g_ptr_array_add(notable.policies, (gpointer)policies[would].key);
    return notable;
}

char *gf_hours_format(double seconds)
{
    double hours = seconds / GF_HOUR;
    return g_strdup_printf("%.*f", hours >= 100 || hours <= 0 ? 0 : (hours >= 1 ? 1 : 3), hours);
}

static double percent(double part, double whole)
{
    return whole > 0 ? 100 * part / whole : 0;
}

static gboolean is_recoverable_known(const GfLosses *losses)
{
    return losses->has_use || losses->unmeasured <= 0;
}

static char *describe_recoverable(const GfLosses *losses)
{
    if (!is_recoverable_known(losses))
        return g_strdup(
            "Whether jobs used the cores that they held is not known. That needs JobAcctGatherType "
            "in slurm.conf and, in saved output, steps and TotalCPU.");
    g_autofree char *sure = gf_hours_format(losses->recoverable);
    g_autofree char *unsure = gf_hours_format(losses->unmeasured);
    g_autofree char *rest = g_strdup_printf(" For %s more, some job's use is not known.", unsure);
    return g_strdup_printf("While jobs waited, cores that were held but not used would have "
                           "covered %s stranded GPU-hours.%s",
                           sure, losses->unmeasured > 0 ? rest : "");
}

GPtrArray *gf_losses_verdict(const GfLosses *losses)
{
    g_autofree char *since = gf_moment_format(losses->since, "%F %R");
    g_autofree char *until = gf_moment_format(losses->until, "%F %R");
    g_autofree char *all = gf_hours_format(losses->stranded.all);
    g_autofree char *waiting = gf_hours_format(losses->stranded.while_waiting);
    g_autoptr(GPtrArray) causes = gf_strings_new();
    for (GfCause cause = 0; cause < GF_CAUSE_COUNT; cause++) {
        g_autofree char *hours = gf_hours_format(losses->by_cause[cause].all);
        g_ptr_array_add(causes, g_strdup_printf("%s %s", gf_cause_words[cause], hours));
    }
    g_autofree char *by_cause = gf_strings_join(causes, ", ");

    GPtrArray *lines = gf_strings_new();
    g_ptr_array_add(lines, g_strdup_printf("%s GPU-hours were stranded from %s to %s, %s of them "
                                           "while GPU jobs waited.",
                                           all, since, until, waiting));
    g_ptr_array_add(lines, g_strdup_printf("That is %.1f%% of all GPU time; %.1f%% was in use. By "
                                           "cause: %s.",
                                           percent(losses->stranded.all, losses->capacity),
                                           percent(losses->in_use, losses->capacity), by_cause));
    if (losses->stranded.while_waiting > 0)
        g_ptr_array_add(lines, describe_recoverable(losses));
    g_ptr_array_add(lines, g_strdup_printf("%" PRId64 " job%s ran on nodes with GPUs.",
                                           losses->jobs, gf_plural(losses->jobs)));
    gf_sharing_describe(lines, losses);
    g_ptr_array_extend_and_steal(lines, gf_shares_describe(losses->history->shares));
    return lines;
}

static void put_loss(GfGrid *grid, GfLoss loss)
{
    g_ptr_array_add(grid->cells, gf_hours_format(loss.all));
    g_ptr_array_add(grid->cells, gf_hours_format(loss.while_waiting));
}

static const char *or_dash(const char *text)
{
    return *text ? text : "-";
}

static void add_breakdown(GPtrArray *grids, const GfLosses *losses, GfBreakdown breakdown)
{
    GfGrid *grid = gf_grids_add(grids, breakdowns[breakdown].title, breakdowns[breakdown].headings);
    GF_FOREACH (const GfLossRow, row, losses->rows[breakdown]) {
        if (breakdown != GF_BY_WEEK && row_index >= MAX_ROWS) {
            grid->omitted++;
            continue;
        }
        gf_grid_put(grid, "%s", row->name ? or_dash(row->name) : "(no job)");
        put_loss(grid, row->loss);
        if (breakdown == GF_BY_WEEK)
            gf_grid_put(grid, "%.1f%%", percent(row->loss.all, row->capacity));
        else
            gf_grid_put_number(grid, row->jobs);
    }
}

GPtrArray *gf_losses_grids(const GfLosses *losses)
{
    GPtrArray *grids = gf_grids_new();
    for (GfBreakdown breakdown = GF_BY_WEEK; breakdown < GF_BREAKDOWN_COUNT; breakdown++)
        add_breakdown(grids, losses, breakdown);

    GfGrid *grid = gf_grids_add(grids, "What each policy would have done",
                                "Policy|Would have| Jobs| Of all jobs|" LOSS_HEADINGS);
    for (GfWould would = 0; would < GF_WOULD_COUNT; would++) {
        const GfLossRow *row = &losses->would[would];
        gf_grid_put(grid, "%s", policies[would].setting);
        gf_grid_put(grid, "%s", policies[would].effect);
        gf_grid_put_number(grid, row->jobs);
        gf_grid_put(grid, "%.1f%%", percent((double)row->jobs, (double)losses->jobs));
        put_loss(grid, row->loss);
    }

    grid =
        gf_grids_add(grids, "The jobs that stranded most",
                     losses->has_use ? "Job|User|Request for a node" GF_USE_HEADINGS
                                       "|" LOSS_HEADINGS "|Caught by"
                                     : "Job|User|Request for a node|" LOSS_HEADINGS "|Caught by");
    grid->omitted = MAX(losses->notable->len, MAX_ROWS) - MAX_ROWS;
    for (guint rank = 0; rank < MIN(losses->notable->len, MAX_ROWS); rank++) {
        g_auto(Notable) notable = find_notable(losses, rank);
        g_autofree char *caught = gf_strings_join(notable.policies, ", ");
        gf_grid_put(grid, "%s", notable.id);
        gf_grid_put(grid, "%s", or_dash(notable.user));
        gf_grid_put(grid, "%s", notable.shape);
        if (losses->has_use)
            gf_grid_put_use(grid, notable.used);
        put_loss(grid, notable.outcome->loss);
        gf_grid_put(grid, "%s", or_dash(caught));
    }
    gf_sharing_add_grid(grids, losses);
    return grids;
}

GPtrArray *gf_losses_caveats(const GfLosses *losses)
{
    const GfHistory *history = losses->history;
    GPtrArray *caveats = gf_strings_new();
    char *left_out = gf_read_count_describe(&history->count);
    if (left_out)
        g_ptr_array_add(caveats, left_out);
    if (losses->jobs > 0 && !history->count.has_gpus)
        g_ptr_array_add(caveats, g_strdup(GF_NO_GPUS_RECORDED));
    if (history->count.on_unknown_nodes > 0) {
        g_autoptr(GPtrArray) names = g_ptr_array_new();
        g_ptr_array_extend(names, history->unknown_nodes.names, NULL, NULL);
        g_ptr_array_remove_index(names, 0);
        g_autofree char *list = gf_hostlist_fold_sorted(names), *shown = gf_text_clip(list);
        g_ptr_array_add(caveats,
                        g_strdup_printf("%" PRId64 " GPU job%s ran on nodes of unknown "
                                        "shape, which are left out: %s",
                                        history->count.on_unknown_nodes,
                                        gf_plural(history->count.on_unknown_nodes), shown));
    }
    GF_FOREACH (const char, caveat, history->caveats)
        g_ptr_array_add(caveats, g_strdup(caveat));
    return caveats;
}

void gf_losses_text(GString *out, const GfLosses *losses, gboolean colour)
{
    g_autoptr(GPtrArray) verdict = gf_losses_verdict(losses);
    g_autoptr(GPtrArray) grids = gf_losses_grids(losses), caveats = gf_losses_caveats(losses);
    GF_FOREACH (const char, line, verdict)
        g_string_append_printf(out, "%s\n", line);
    gf_grids_text(out, grids, colour);
    gf_caveats_text(out, caveats);
    gf_advice_text(out, losses->advice);
}

void gf_losses_list(GString *out, const GfLosses *losses, guint first, guint count)
{
    if (first == 0)
        g_string_append(out, "job\tuser\tpartition\tstart\tshape\tstranded_gpu_hours\t"
                             "while_waiting_gpu_hours\tpolicies\tcpus_used\tmemory_used\n");
    for (guint rank = first; rank < MIN(first + count, losses->notable->len); rank++) {
        g_auto(Notable) notable = find_notable(losses, rank);
        g_autofree char *user = gf_text_printable(notable.user);
        g_autofree char *partition = gf_text_printable(notable.partition);
        g_autofree char *start = gf_moment_format(notable.job->start, "%FT%T");
        g_autofree char *caught = gf_strings_join(notable.policies, ",");
        g_string_append_printf(out, "%s\t%s\t%s\t%s\t%s\t%.4f\t%.4f\t%s\t", notable.id, user,
                               partition, start, notable.shape, notable.outcome->loss.all / GF_HOUR,
                               notable.outcome->loss.while_waiting / GF_HOUR, caught);
        if (notable.used.cpus >= 0)
            g_string_append_printf(out, "%.2f", notable.used.cpus);
        g_string_append_c(out, '\t');
        if (notable.used.memory >= 0)
            g_string_append_printf(out, "%" PRId64, notable.used.memory);
        g_string_append_c(out, '\n');
    }
}

json_t *gf_hours_json(double seconds)
{
    return json_real((double)(gint64)MIN(seconds / GF_HOUR * 1e6 + 0.5, 1e18) / 1e6);
}

/* Adds to `object`, and returns it. */
static json_t *with_loss(json_t *object, GfLoss loss)
{
    json_object_set_new(object, "stranded_gpu_hours", gf_hours_json(loss.all));
    json_object_set_new(object, "while_waiting_gpu_hours", gf_hours_json(loss.while_waiting));
    return object;
}

static json_t *rows_to_json(const GPtrArray *rows, gboolean are_times)
{
    json_t *array = json_array();
    for (guint i = 0; i < rows->len; i++) {
        const GfLossRow *row = rows->pdata[i];
        json_t *object = json_pack(
            "{s:o, s:o}", "name", gf_json_text(row->name), are_times ? "gpu_hours" : "jobs",
            are_times ? gf_hours_json(row->capacity) : json_integer(row->jobs));
        json_array_append_new(array, with_loss(object, row->loss));
    }
    return array;
}

static json_t *jobs_to_json(const GfLosses *losses)
{
    json_t *array = json_array();
    for (guint rank = 0; rank < MIN(losses->notable->len, MAX_JSON_ROWS); rank++) {
        g_auto(Notable) notable = find_notable(losses, rank);
        guint32 task = notable.job->task;
        json_t *object =
            json_pack("{s:I, s:o, s:o, s:o, s:s, s:o}", "job", (json_int_t)notable.job->id, "task",
                      gf_json_number(task == GF_NO_TASK ? GF_UNKNOWN : (gint64)task), "user",
                      gf_json_text(notable.user), "partition", gf_json_text(notable.partition),
                      "shape", notable.shape, "policies", gf_json_texts(notable.policies));
        json_array_append_new(
            array, with_loss(gf_json_with_use(object, notable.used), notable.outcome->loss));
    }
    return array;
}

json_t *gf_losses_json(const GfLosses *losses)
{
    const GfReadCount *count = &losses->history->count;
    g_autofree char *since = gf_moment_format(losses->since, "%FT%T%:z");
    g_autofree char *until = gf_moment_format(losses->until, "%FT%T%:z");
    g_autoptr(GPtrArray) caveats = gf_losses_caveats(losses);
    json_t *json = with_loss(
        json_pack("{s:i, s:s, s:s, s:{s:I, s:I}, s:I, s:o, s:o}", "schema", GF_JSON_SCHEMA, "since",
                  since, "until", until, "share", "cpus", (json_int_t)losses->share.cpus, "memory",
                  (json_int_t)losses->share.memory, "jobs_run", (json_int_t)losses->jobs,
                  "gpu_hours", gf_hours_json(losses->capacity), "in_use_gpu_hours",
                  gf_hours_json(losses->in_use)),
        losses->stranded);
    json_object_set_new(json, "recoverable_gpu_hours",
                        is_recoverable_known(losses) ? gf_hours_json(losses->recoverable)
                                                     : json_null());
    json_object_set_new(json, "unmeasured_gpu_hours", gf_hours_json(losses->unmeasured));
    json_object_set_new(json, "shares", gf_shares_json(losses->history->shares));
    for (GfCause cause = 0; cause < GF_CAUSE_COUNT; cause++)
        json_object_set_new(gf_json_part(json, "causes"), gf_cause_names[cause],
                            with_loss(json_object(), losses->by_cause[cause]));
    for (GfBreakdown breakdown = 0; breakdown < GF_BREAKDOWN_COUNT; breakdown++)
        json_object_set_new(json, breakdowns[breakdown].key,
                            rows_to_json(losses->rows[breakdown], breakdown <= GF_BY_WEEK));
    for (GfWould would = 0; would < GF_WOULD_COUNT; would++)
        json_object_set_new(
            gf_json_part(json, "policies"), policies[would].key,
            with_loss(json_pack("{s:I}", "jobs", (json_int_t)losses->would[would].jobs),
                      losses->would[would].loss));
    json_object_update_new(
        json, json_pack("{s:o, s:I, s:{s:I, s:I, s:I}, s:o}", "worst_jobs", jobs_to_json(losses),
                        "jobs_omitted",
                        (json_int_t)(MAX(losses->notable->len, MAX_JSON_ROWS) - MAX_JSON_ROWS),
                        "read", "jobs", (json_int_t)count->jobs, "steps", (json_int_t)count->steps,
                        "lines_left_out", (json_int_t)gf_read_count_left_out(count), "notes",
                        gf_json_texts(caveats)));
    json_object_set_new(json, "sharing", gf_sharing_json(losses));
    json_object_set_new(json, "recommendation", gf_advice_json(losses->advice));
    return json;
}
