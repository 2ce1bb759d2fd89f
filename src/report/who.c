#include "report/who.h"

#include "base/moment.h"
#include "base/text.h"
#include "report/report.h"
#include "report/table.h"

GPtrArray *gf_who_list_doubts(const GfNodeView *view)
{
    GPtrArray *doubts = gf_strings_new();
    if (!view->snapshot->machine->sees_all)
        gf_strings_add_once(doubts, GF_PROCESSES_HIDDEN);
    if (view->owners_doubt)
        gf_strings_add_once(doubts, view->owners_doubt);
    GF_FOREACH (const char, doubt, view->snapshot->doubts)
        gf_strings_add_once(doubts, doubt);
    GF_FOREACH (const GfGpuUse, use, view->gpus)
        GF_FOREACH (const GfHolder, holder, use->holders)
            if (holder->doubt)
                gf_strings_add_once(doubts, holder->doubt);
    return doubts;
}

static gboolean is_entitled(const GfHolder *holder)
{
    return holder->verdict == GF_VERDICT_ENTITLED || holder->verdict == GF_VERDICT_EXPECTED;
}

static gboolean is_settled(const GfHolder *holder)
{
    return holder->verdict != GF_VERDICT_UNKNOWN && holder->verdict != GF_VERDICT_DOUBLE_BOOKED;
}

static gboolean stands_out(const GfHolder *holder)
{
    return holder->verdict != GF_VERDICT_UNKNOWN && !is_entitled(holder) &&
           holder->hold->activity != GF_ACTIVITY_HOLDS;
}

static json_t *boolean_if(gboolean known, gboolean value)
{
    return known ? json_boolean(value) : json_null();
}

json_t *gf_who_process_json(const GfProcess *process)
{
    json_t *object = json_object();
    json_object_set_new(object, "pid", gf_json_number(process->pid));
    json_object_set_new(object, "user", gf_json_text(process->user));
    json_object_set_new(object, "uid", gf_json_number(process->uid));
    json_object_set_new(object, "command", gf_json_text(process->command));
    json_object_set_new(object, "place", json_string(gf_place_names[process->place]));
    json_object_set_new(object, "job", gf_json_number(process->job));
    json_object_set_new(object, "step", gf_json_text(process->step));
    json_object_set_new(object, "container", gf_json_text(process->container));
    json_object_set_new(object, "container_name", gf_json_text(process->container_name));
    json_object_set_new(object, "unit", gf_json_text(process->unit));
    return object;
}

json_t *gf_holder_json(const GfHolder *holder)
{
    GfActivity activity = holder->hold->activity;
    json_t *object = gf_who_process_json(holder->process);
    json_object_set_new(object, "entitled", boolean_if(is_settled(holder), is_entitled(holder)));
    json_object_set_new(object, "verdict", json_string(gf_verdict_names[holder->verdict]));
    json_object_set_new(
        object, "computes",
        boolean_if(activity != GF_ACTIVITY_UNKNOWN, activity == GF_ACTIVITY_COMPUTES));
    json_object_set_new(object, "memory_mib", gf_json_number(holder->hold->memory));
    return object;
}

/* When the first of the jobs that have it now began. */
static gint64 find_since(const GfGpuUse *use)
{
    gint64 since = GF_UNKNOWN;
    GF_FOREACH (const GfJob, job, use->owners)
        if (job->started != GF_UNKNOWN && (since == GF_UNKNOWN || job->started < since))
            since = job->started;
    return since;
}

static json_t *gpu_to_json(const GfNodeView *view, const GfGpuUse *use)
{
    json_t *jobs = json_array();
    json_t *holders = json_array();
    GF_FOREACH (const GfJob, job, use->owners)
        json_array_append_new(jobs, gf_json_number(job->id));
    GF_FOREACH (const GfHolder, holder, use->holders)
        json_array_append_new(holders, gf_holder_json(holder));

    json_t *object = gf_record_to_json(&gf_gpu_type, use->gpu);
    json_object_set_new(object, "idx", gf_json_number(use->idx));
    json_object_set_new(object, "managed", boolean_if(gf_node_view_knows_map(view), use->managed));
    json_object_set_new(object, "set_aside", json_boolean(use->set_aside));
    json_object_set_new(object, "jobs", jobs);
    json_object_set_new(object, "since", gf_json_number(find_since(use)));
    json_object_set_new(object, "holders", holders);
    return object;
}

json_t *gf_who_json(const GfNodeView *view)
{
    g_autoptr(GPtrArray) doubts = gf_who_list_doubts(view);
    json_t *gpus = json_array();
    GF_FOREACH (const GfGpuUse, use, view->gpus)
        json_array_append_new(gpus, gpu_to_json(view, use));
    return json_pack("{s:i, s:o, s:s, s:o, s:o}", "schema", GF_JSON_SCHEMA, "node",
                     gf_json_text(view->name), "scan", gf_scan_names[view->snapshot->machine->scan],
                     "gpus", gpus, "incomplete", gf_json_texts(doubts));
}

static const char *describe_unowned(const GfNodeView *view, const GfGpuUse *use)
{
    if (use->set_aside)
        return "set aside";
    if (!use->managed && gf_node_view_knows_map(view))
        return "not managed by Slurm";
    return view->owners_doubt ? "unknown" : "free";
}

static void add_gpu_row(GfTable *table, const GfNodeView *view, const GfGpuUse *use)
{
    const GfGpu *gpu = use->gpu;
    g_autofree char *idx = gf_table_number(use->idx);
    g_autofree char *minor = gf_table_number(gpu->minor);
    g_autofree char *nvml = gf_table_number(gpu->nvml_index);
    g_autofree char *owners = gf_gpu_use_describe_owners(use);
    g_autofree char *since = gf_moment_brief(find_since(use), gf_now());
    gf_table_add(table,
                 (const char *[]){idx, minor, nvml, gpu->device, gpu->pci, gpu->uuid,
                                  *owners ? owners : describe_unowned(view, use), since},
                 !use->managed && !use->set_aside && gf_node_view_knows_map(view));
}

static void add_holder_row(GfTable *table, const GfGpuUse *use, const GfHolder *holder)
{
    const GfProcess *process = holder->process;
    static const char *const uses[] = {NULL, "holds", "computes"};
    g_autofree char *pid = gf_table_number(process->pid);
    g_autofree char *where = gf_process_whereabouts(process);
    g_autofree char *memory = gf_table_number(holder->hold->memory);
    gf_table_add(table,
                 (const char *[]){use->gpu->device, pid, process->user, process->command, where,
                                  uses[holder->hold->activity], memory,
                                  gf_verdict_names[holder->verdict]},
                 stands_out(holder));
}

void gf_who_text(GString *out, const GfNodeView *view, gboolean colour)
{
    g_autoptr(GfTable) gpus =
        gf_table_new((const char *[]){" IDX", " MINOR", " NVML", "DEVICE", "PCI", "UUID",
                                      "GIVEN TO", "SINCE", NULL},
                     colour);
    g_autoptr(GfTable) holders = gf_table_new(
        (const char *[]){"DEVICE", " PID", "USER", "COMMAND", "IN", "USE", " MiB", "VERDICT", NULL},
        colour);
    GF_FOREACH (const GfGpuUse, use, view->gpus) {
        add_gpu_row(gpus, view, use);
        GF_FOREACH (const GfHolder, holder, use->holders)
            add_holder_row(holders, use, holder);
    }
    gf_table_append(out, gpus);
    gf_table_append(out, holders);
    if (view->gpus->len == 0) {
        g_string_append(out, "This machine has no GPU that a driver or gres.conf lists.\n");
        return;
    }
    gf_who_doubts_text(out, view);
}

void gf_who_doubts_text(GString *out, const GfNodeView *view)
{
    g_autoptr(GPtrArray) doubts = gf_who_list_doubts(view);
    GF_FOREACH (const char, doubt, doubts) {
        g_autofree char *printable = gf_text_printable(doubt);
        g_string_append_printf(out, "%sincomplete: %s\n", doubt_index ? "" : "\n", printable);
    }
}
