#include "programs/submit/job-description.h"

#include "base/text.h"
#include "model/gres.h"

#include <string.h>

/* Each release refuses the other's spelling. */
#if SLURM_VERSION_NUMBER >= SLURM_VERSION_NUM(23, 11, 0)
#define GRES_PREFIX "gres/"
#else
#define GRES_PREFIX "gres:"
#endif

#define STEP_GRES "SLURM_GRES"
#define STEP_GRES_IS_OURS "GPUFENCE_STEP_GRES"

/* NO_VAL and INFINITE are the two largest numbers of each width. */
static gint64 count16(uint16_t value)
{
    return value >= NO_VAL16 ? 0 : value;
}

static gint64 count32(uint32_t value)
{
    return value >= NO_VAL ? 0 : value;
}

static const char *text(const char *value)
{
    return value && *value ? value : NULL;
}

GfJobRequest gf_description_read(const job_desc_msg_t *job)
{
    GfJobRequest request = {
        .submitter = {NULL, text(job->account), text(job->qos), text(job->reservation)},
        .partitions = text(job->partition),
        .constraint = text(job->features),
        .required_nodes = text(job->req_nodes),
        .per_job = job->tres_per_job,
        .per_node = job->tres_per_node,
        .per_socket = job->tres_per_socket,
        .per_task = job->tres_per_task,
        .cpus_per_tres = job->cpus_per_tres,
        .memory_per_tres = job->mem_per_tres,
        .min_nodes = count32(job->min_nodes),
        .max_nodes = count32(job->max_nodes),
        .tasks = count32(job->num_tasks),
        .tasks_per_node = count16(job->ntasks_per_node),
        .tasks_per_socket = count16(job->ntasks_per_socket),
        .tasks_per_core = count16(job->ntasks_per_core),
        .tasks_per_gpu = count16(job->ntasks_per_tres),
        .cpus = count32(job->min_cpus),
        .cpus_per_node = count16(job->pn_min_cpus),
        .cpus_per_task = count16(job->cpus_per_task),
        .sockets_per_node = count16(job->sockets_per_node),
        .cores_per_socket = count16(job->cores_per_socket),
        .threads_per_core = count16(job->threads_per_core),
        .exclusive = job->shared == JOB_SHARED_NONE,
        .has_core_spec = job->core_spec != NO_VAL16,
        .overcommit = job->overcommit && job->overcommit != NO_VAL8,
        .is_batch = job->script != NULL,
    };
    if (job->pn_min_memory < NO_VAL64) {
        gint64 mebibytes = (gint64)(job->pn_min_memory & ~MEM_PER_CPU);
        *(job->pn_min_memory & MEM_PER_CPU ? &request.memory_per_cpu : &request.memory_per_node) =
            mebibytes;
        request.all_memory = mebibytes == 0;
    }
    return request;
}

GfJobUpdate gf_description_read_update(const job_desc_msg_t *job)
{
    const uint16_t shorts[] = {job->ntasks_per_node,  job->ntasks_per_socket, job->ntasks_per_core,
                               job->ntasks_per_tres,  job->pn_min_cpus,       job->cpus_per_task,
                               job->sockets_per_node, job->cores_per_socket,  job->threads_per_core,
                               job->shared,           job->core_spec};
    const uint32_t longs[] = {job->min_nodes, job->max_nodes, job->num_tasks, job->min_cpus};
    gboolean size = job->pn_min_memory != NO_VAL64 || job->tres_per_job || job->tres_per_node ||
                    job->tres_per_socket || job->tres_per_task || job->cpus_per_tres ||
                    job->mem_per_tres;
    for (size_t i = 0; i < G_N_ELEMENTS(shorts); i++)
        size |= shorts[i] != NO_VAL16;
    for (size_t i = 0; i < G_N_ELEMENTS(longs); i++)
        size |= longs[i] != NO_VAL;
    return (GfJobUpdate){
        .partitions = job->partition,
        .size = size,
        .placement = job->features || job->req_nodes,
        .account = job->account != NULL,
        .qos = job->qos != NULL,
        .reservation = job->reservation != NULL,
    };
}

static void set_text(char **field, const char *value)
{
    char *copy = text(value) ? slurm_xstrdup(value) : NULL;
    slurm_xfree((void **)field);
    *field = copy;
}

static void append(char **field, const char *separator, const char *addition)
{
    g_autofree char *joined = g_strjoin(separator, *field, addition, NULL);
    set_text(field, text(*field) ? joined : addition);
}

void gf_description_tell(char **message, const char *line)
{
    g_autofree char *printable = gf_text_printable(line);
    g_autofree char *ours = g_strconcat("gpufence: ", printable, NULL);
    if (message)
        append(message, "\n", ours);
}

static void add_gres(char **list, const char *name, const char *type, gint64 count)
{
    if (count == 0)
        return;
    g_autofree char *item = g_strdup_printf(GRES_PREFIX "%s%s%s:%" PRId64, name, type ? ":" : "",
                                            type ? type : "", count);
    append(list, ",", item);
}

/* A charge is the plugin's to set. One may also have come with a job from a sibling cluster. */
static void drop_spares(char **list)
{
    if (!*list || !strstr(*list, "spare"))
        return;
    g_autoptr(GPtrArray) items = gf_text_words(*list, ",");
    for (guint i = items->len; i-- > 0;) {
        g_autoptr(GPtrArray) parsed = gf_gres_items(items->pdata[i]);
        if (parsed->len == 1 && gf_gres_is_spare(((const GfGres *)parsed->pdata[0])->name))
            g_ptr_array_remove_index(items, i);
    }
    g_autofree char *rest = gf_strings_join(items, ",");
    set_text(list, rest);
}

static void set_variable(job_desc_msg_t *job, const char *name, const char *value)
{
    slurm_env_array_overwrite(&job->environment, name, value);
    job->env_size = g_strv_length(job->environment);
}

/* Returns whether the job had the variable, with that value. */
static gboolean unset_variable(job_desc_msg_t *job, const char *assignment)
{
    for (uint32_t i = 0; i < job->env_size; i++) {
        if (g_strcmp0(job->environment[i], assignment) != 0)
            continue;
        slurm_xfree((void **)&job->environment[i]);
        job->environment[i] = job->environment[--job->env_size];
        job->environment[job->env_size] = NULL;
        return TRUE;
    }
    return FALSE;
}

/* Steps would inherit the whole charge, and so run in turn. Jobs that it submits must not. */
static void free_steps(job_desc_msg_t *job, gboolean has_only_spares)
{
    if (unset_variable(job, STEP_GRES_IS_OURS "=1"))
        unset_variable(job, STEP_GRES "=none");
    if (has_only_spares) {
        set_variable(job, STEP_GRES, "none");
        set_variable(job, STEP_GRES_IS_OURS, "1");
    }
}

static void set_memory(job_desc_msg_t *job, const GfJobDefaults *memory)
{
    add_gres(&job->mem_per_tres, "gpu", NULL, memory->memory_per_gpu);
    if (memory->memory_per_cpu)
        job->pn_min_memory = (uint64_t)memory->memory_per_cpu | MEM_PER_CPU;
    else if (memory->memory_per_node)
        job->pn_min_memory = (uint64_t)memory->memory_per_node;
}

static void set_counts(job_desc_msg_t *job, const GfRuling *ruling)
{
    if (ruling->pins.nodes)
        job->min_nodes = job->max_nodes = (uint32_t)ruling->pins.nodes;
    if (ruling->pins.tasks_per_node)
        job->ntasks_per_node = (uint16_t)MIN(ruling->pins.tasks_per_node, NO_VAL16 - 1);
    add_gres(&job->tres_per_node, "gpu", ruling->gpu_type, ruling->pins.gpus_per_node);
    if (ruling->tasks) {
        job->ntasks_per_tres = NO_VAL16;
        job->num_tasks = (uint32_t)ruling->tasks;
        add_gres(&job->tres_per_job, "gpu", NULL, ruling->gpus);
    }
    if (ruling->cpus_per_task) {
        set_text(&job->cpus_per_tres, NULL);
        job->cpus_per_task = (uint16_t)MIN(ruling->cpus_per_task, NO_VAL16 - 1);
        job->pn_min_cpus = (uint16_t)MAX(count16(job->pn_min_cpus), job->cpus_per_task);
    }
    if (ruling->tasks || ruling->cpus_per_task) {
        gint64 nodes = MAX(count32(job->min_nodes), 1), tasks = count32(job->num_tasks);
        if (!tasks)
            tasks = nodes * MAX(count16(job->ntasks_per_node), 1);
        gint64 running = job->overcommit == 1 ? nodes : tasks;
        job->min_cpus = (uint32_t)MIN(running * MAX(count16(job->cpus_per_task), 1), NO_VAL - 1);
    }
}

void gf_description_amend(job_desc_msg_t *job, const GfRuling *ruling)
{
    set_memory(job, &ruling->memory);
    set_counts(job, ruling);
    if (ruling->excluded_nodes)
        append(&job->exc_nodes, ",", ruling->excluded_nodes);
    if (ruling->partitions)
        set_text(&job->partition, ruling->partitions);

    drop_spares(&job->tres_per_job);
    drop_spares(&job->tres_per_node);
    drop_spares(&job->tres_per_socket);
    drop_spares(&job->tres_per_task);
    char **list = ruling->is_per_task ? &job->tres_per_task : &job->tres_per_node;
    add_gres(list, GF_SPARE_CPUS, NULL, ruling->charge.cpus);
    add_gres(list, GF_SPARE_MEMORY, NULL, ruling->charge.memory);
    if (job->script && job->environment)
        free_steps(job, !ruling->has_gres && (ruling->charge.cpus || ruling->charge.memory));
}
