#include "report/sharing.h"

#include "base/text.h"
#include "report/losses.h"
#include "report/report.h"

#define MAX_ROWS 10
#define MAX_JSON_ROWS 1000

static gboolean has_shared_cores(const GfLosses *losses)
{
    const GArray *nodes = losses->history->nodes;
    for (guint i = 0; i < nodes->len; i++)
        if (g_array_index(nodes, GfHistoryNode, i).gpus > 0 &&
            g_array_index(nodes, GfHistoryNode, i).jobs_per_core > 1)
            return TRUE;
    return FALSE;
}

static gboolean is_slowing_known(const GfSharingOutcome *sharing)
{
    return sharing->jobs == 0 || sharing->measured_jobs > 0;
}

/* By the jobs whose use is known. It may be below 0. */
static double find_won(const GfSharingOutcome *sharing)
{
    return sharing->added - sharing->unmeasured - sharing->slowed_away;
}

static char *describe_gain(const GfSharingOutcome *sharing)
{
    g_autofree char *added = gf_hours_format(sharing->added);
    g_autofree char *lost = gf_hours_format(sharing->slowed_away);
    g_autofree char *won = gf_hours_format(ABS(find_won(sharing)));
    g_autofree char *unmeasured = gf_hours_format(sharing->unmeasured);
    if (!is_slowing_known(sharing))
        return g_strdup_printf("By estimate, shared cores put %s more GPU-hours to work. What that "
                               "won is not known, as jobs' use of CPUs is not.",
                               added);
    g_autofree char *rest =
        g_strdup_printf(", and %s are of jobs whose use is not known", unmeasured);
    return g_strdup_printf("By estimate, shared cores %s %s GPU-hours: they put %s more to work, "
                           "slowed jobs lost %s%s.",
                           find_won(sharing) < 0 ? "cost" : "won", won, added, lost,
                           sharing->unmeasured > 0 ? rest : "");
}

void gf_sharing_describe(GPtrArray *lines, const GfLosses *losses)
{
    const GfSharingOutcome *sharing = &losses->sharing;
    if (!has_shared_cores(losses))
        return;
    if (sharing->jobs == 0) {
        g_ptr_array_add(lines, g_strdup("Shared cores won nothing, as jobs never held more CPUs "
                                        "than their node has."));
        return;
    }
    g_ptr_array_add(lines, describe_gain(sharing));
    GString *line = g_string_new(NULL);
    g_string_printf(line, "%" PRId64 " job%s shared cores", sharing->jobs,
                    gf_plural(sharing->jobs));
    if (is_slowing_known(sharing))
        g_string_append_printf(line, "; about %" PRId64 " ran over a tenth slower",
                               sharing->slowed);
    if (losses->history->lacks_states)
        g_string_append(line, "; without the column State, none is seen to hit its time limit");
    else
        g_string_append_printf(line, "; %" PRId64 " hit the time limit", sharing->timed_out);
    if (sharing->timed_out > 0)
        g_string_append_printf(line, ", %" PRId64 " perhaps for being slowed", sharing->cut_short);
    g_ptr_array_add(lines, g_string_free(g_string_append_c(line, '.'), FALSE));
}

static const GfCrowdedJob *find_hurt(const GfLosses *losses, guint rank, const GfHistoryJob **job)
{
    const GfCrowdedJob *crowded =
        &g_array_index(losses->crowded, GfCrowdedJob, g_array_index(losses->hurt, guint32, rank));
    *job = &g_array_index(losses->history->jobs, GfHistoryJob, crowded->position);
    return crowded;
}

void gf_sharing_add_grid(GPtrArray *grids, const GfLosses *losses)
{
    GfGrid *grid = gf_grids_add(grids, "The jobs that shared cores hurt most",
                                "Job on shared cores|User|Request for a node| Estimated slowdown|"
                                "Hit its limit");
    grid->omitted = MAX(losses->hurt->len, MAX_ROWS) - MAX_ROWS;
    for (guint rank = 0; rank < MIN(losses->hurt->len, MAX_ROWS); rank++) {
        const GfHistoryJob *job;
        const GfCrowdedJob *crowded = find_hurt(losses, rank, &job);
        const char *user = losses->history->users.names->pdata[job->user];
        g_ptr_array_add(grid->cells, gf_history_job_id(job));
        gf_grid_put(grid, "%s", *user ? user : "-");
        g_ptr_array_add(grid->cells, gf_history_job_shape(job, FALSE));
        if (crowded->slowdown < 0)
            gf_grid_put(grid, "-");
        else
            gf_grid_put(grid, "%.1fx", (double)crowded->slowdown);
        gf_grid_put(grid, "%s",
                    job->timed_out ? "yes" : (losses->history->lacks_states ? "-" : "no"));
    }
}

static json_t *jobs_to_json(const GfLosses *losses)
{
    json_t *array = json_array();
    for (guint rank = 0; rank < MIN(losses->hurt->len, MAX_JSON_ROWS); rank++) {
        const GfHistoryJob *job;
        const GfCrowdedJob *crowded = find_hurt(losses, rank, &job);
        double slowdown = (double)(gint64)(crowded->slowdown * 100 + 0.5F) / 100;
        json_array_append_new(
            array,
            json_pack("{s:I, s:o, s:o, s:o, s:o}", "job", (json_int_t)job->id, "task",
                      gf_json_number(job->task == GF_NO_TASK ? GF_UNKNOWN : (gint64)job->task),
                      "user", gf_json_text(losses->history->users.names->pdata[job->user]),
                      "slowdown", slowdown < 0 ? json_null() : json_real(slowdown), "timed_out",
                      losses->history->lacks_states && !job->timed_out
                          ? json_null()
                          : json_boolean(job->timed_out)));
    }
    return array;
}

json_t *gf_sharing_json(const GfLosses *losses)
{
    const GfSharingOutcome *sharing = &losses->sharing;
    if (!has_shared_cores(losses))
        return json_null();
    gboolean is_known = is_slowing_known(sharing), has_states = !losses->history->lacks_states;
    return json_pack("{s:o, s:o, s:o, s:o, s:I, s:o, s:o, s:o, s:o}", "won_gpu_hours",
                     is_known ? gf_hours_json(find_won(sharing)) : json_null(), "added_gpu_hours",
                     gf_hours_json(sharing->added), "slowed_gpu_hours",
                     is_known ? gf_hours_json(sharing->slowed_away) : json_null(),
                     "unmeasured_gpu_hours", gf_hours_json(sharing->unmeasured), "jobs",
                     (json_int_t)sharing->jobs, "slowed_jobs",
                     gf_json_number(is_known ? sharing->slowed : GF_UNKNOWN), "timed_out_jobs",
                     gf_json_number(has_states ? sharing->timed_out : GF_UNKNOWN), "cut_short_jobs",
                     gf_json_number(has_states ? sharing->cut_short : GF_UNKNOWN), "worst_jobs",
                     jobs_to_json(losses));
}
