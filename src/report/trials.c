#include "report/trials.h"

#include "base/text.h"
#include "model/hostlist.h"
#include "report/report.h"
#include "report/table.h"

static char *fold(const GPtrArray *devices)
{
    return devices->len > 0 ? gf_hostlist_fold_sorted(devices) : NULL;
}

void gf_trials_text(GString *out, const GPtrArray *trials, gboolean colour)
{
    g_autoptr(GfTable) table = gf_table_new(
        (const char *[]){"NODE", " JOB", "ASKED FOR", "ALLOCATED", "REACHABLE", "RESULT", NULL},
        colour);
    guint counts[GF_TRIAL_LEAK + 1] = {0};
    GF_FOREACH (const GfTrial, trial, trials) {
        GfTrialResult result = gf_trial_result(trial);
        counts[result]++;
        g_autofree char *job = gf_table_number(trial->job);
        g_autofree char *allocated = fold(trial->allocated), *reachable = fold(trial->reachable);
        g_autofree char *verdict =
            g_strjoin(": ", gf_trial_result_names[result], trial->failure, NULL);
        gf_table_add(
            table,
            (const char *[]){trial->node, job, trial->request, allocated, reachable, verdict},
            result != GF_TRIAL_OK);
    }
    gf_table_append(out, table);
    if (counts[GF_TRIAL_OK] == trials->len)
        g_string_append(out, "\nEach job could open exactly the GPUs that Slurm gave it.\n");
    else
        g_string_append_printf(
            out,
            "\nOf %u jobs, %u could open GPUs that were not theirs, %u could not "
            "open their own, and %u did not run.\n",
            trials->len, counts[GF_TRIAL_LEAK], counts[GF_TRIAL_BLOCKED], counts[GF_TRIAL_NOT_RUN]);
}

json_t *gf_trials_json(const GPtrArray *trials)
{
    json_t *jobs = json_array();
    GF_FOREACH (const GfTrial, trial, trials) {
        json_t *job = gf_record_to_json(&gf_trial_type, trial);
        json_object_set_new(job, "result",
                            json_string(gf_trial_result_names[gf_trial_result(trial)]));
        json_array_append_new(jobs, job);
    }
    return json_pack("{s:i, s:o}", "schema", GF_JSON_SCHEMA, "jobs", jobs);
}
