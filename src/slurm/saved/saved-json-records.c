/* A record of JSON is put into the words of scontrol's text, so that both have one reader. */
#include "slurm/saved/saved-json.h"

#include "base/numbers.h"
#include "base/text.h"
#include "model/gres.h"
#include "model/hostlist.h"
#include "slurm/saved/saved-record.h"

#include <string.h>

#define SLURM_NO_VALUE 0xfffffffe
#define SLURM_SHARED_FORCE 0x8000

/* One of scontrol's keys, and a path at which some release has its value. The first found counts.
 */
typedef struct {
    const char *key, *path;
} Field;

static const Field node_fields[] = {
    {"NodeName", "name"},
    {"Version", "version"},
    {"Version", "slurmd_version"},
    {"NodeHostName", "hostname"},
    {"AvailableFeatures", "features"},
    {"Sockets", "sockets"},
    {"CoresPerSocket", "cores"},
    {"ThreadsPerCore", "threads"},
    {"CPUEfctv", "effective_cpus"},
    {"CPUTot", "cpus"},
    {"CPUAlloc", "alloc_cpus"},
    {"RealMemory", "real_memory"},
    {"MemSpecLimit", "specialized_memory"},
    {"AllocMem", "alloc_memory"},
    {"Gres", "gres"},
    {"GresUsed", "gres_used"},
    {"Partitions", "partitions"},
    {"CfgTRES", "tres"},
    {"AllocTRES", "tres_used"},
    {0},
};

static const Field job_fields[] = {
    {"Reason", "state_reason"},
    {"Partition", "partition"},
    {"Account", "account"},
    {"QOS", "qos"},
    {"ReqNodeList", "required_nodes"},
    {"ExcNodeList", "excluded_nodes"},
    {"NodeList", "nodes"},
    {"NumNodes", "node_count"},
    {"NumCPUs", "cpus"},
    {"NumTasks", "tasks"},
    {"ReqTRES", "tres_req_str"},
    {"AllocTRES", "tres_alloc_str"},
    {"Reservation", "resv_name"},
    {"TresPerJob", "tres_per_job"},
    {"TresPerNode", "tres_per_node"},
    {"TresPerTask", "tres_per_task"},
    {0},
};

static const Field partition_fields[] = {
    {"Nodes", "nodes/configured"},
    {"Nodes", "nodes"},
    {"State", "partition/state"},
    {"State", "state"},
    {"QoS", "qos/assigned"},
    {"QoS", "qos"},
    {"Exclusive", "partition/exclusive"},
    {"OverSubscribe", "partition/oversubscribe"},
    {"JobDefaults", "defaults/job"},
    {"DefMemPerCPU", "defaults/partition_memory_per_cpu"},
    {"DefMemPerNode", "defaults/partition_memory_per_node"},
    {"DefMemPerNode", "default_memory_per_node"},
    {"MaxMemPerCPU", "maximums/partition_memory_per_cpu"},
    {"MaxMemPerCPU", "maximum_memory_per_cpu"},
    {"MaxMemPerNode", "maximums/partition_memory_per_node"},
    {0},
};

/* A number may stand alone, or in {"set": true, "infinite": false, "number": 4}. */
static gint64 read_number(const json_t *value)
{
    if (json_is_true(json_object_get(value, "set")))
        value = json_object_get(value, "number");
    /* A tool that rewrote the file may have made 4.0 of 4. */
    double number = json_number_value(value);
    return json_is_number(value) && number >= 0 && number < SLURM_NO_VALUE ? (gint64)number
                                                                           : GF_UNKNOWN;
}

/* A text, a number or a list of texts. NULL if there is none, or it is empty. */
static char *write_value(const json_t *value, const char *separator)
{
    if (read_number(value) != GF_UNKNOWN)
        return g_strdup_printf("%" PRId64, read_number(value));
    g_autoptr(GString) text = g_string_new(json_string_value(value));
    size_t i;
    const json_t *item;
    json_array_foreach (value, i, item)
        if (json_is_string(item))
            g_string_append_printf(text, "%s%s", text->len ? separator : "",
                                   json_string_value(item));
    return text->len > 0 ? g_strdup(text->str) : NULL;
}

static void add_word(GPtrArray *words, const char *key, const char *value)
{
    if (value)
        g_ptr_array_add(words, g_strconcat(key, "=", value, NULL));
}

/* Returns all the words, ended. */
static char **add_fields(GPtrArray *words, const json_t *object, const Field *fields)
{
    for (; fields->key; fields++) {
        g_autofree char *value = write_value(gf_json_at(object, fields->path), ",");
        add_word(words, fields->key, value);
    }
    g_ptr_array_add(words, NULL);
    return (char **)words->pdata;
}

static gboolean has_name(const json_t *object)
{
    const char *name = gf_json_text_at(object, "name");
    return name && *name;
}

GfNodeState *gf_saved_json_node(const json_t *object)
{
    g_autofree char *base = write_value(json_object_get(object, "state"), "+");
    if (!has_name(object) || !base)
        return NULL;
    g_autoptr(GPtrArray) words = gf_strings_new();
    GfNodeState *node = gf_saved_node_parse(add_fields(words, object, node_fields), "");
    g_autofree char *flags = write_value(json_object_get(object, "state_flags"), "+");
    g_autofree char *state = g_strjoin("+", base, flags, NULL);
    gf_node_state_set(node, state);
    const char *reason = gf_json_text_at(object, "reason");
    if (reason && *reason)
        node->reason = g_strchomp(g_strndup(reason, strcspn(reason, "\r\n")));
    return node;
}

/* Older forms have Slurm's own number, whose highest bit means "for each CPU". */
static void add_raw_memory(GPtrArray *words, const char *stem, const json_t *value)
{
    json_int_t raw = json_integer_value(value);
    if ((raw & G_MAXINT64) != 0)
        g_ptr_array_add(words, g_strdup_printf("%sMemPer%s=%lld", stem, raw < 0 ? "CPU" : "Node",
                                               raw & G_MAXINT64));
}

static char *write_sharing(gint64 shares)
{
    gint64 jobs = shares & ~SLURM_SHARED_FORCE;
    if (shares == GF_UNKNOWN)
        return NULL;
    if (shares & SLURM_SHARED_FORCE && jobs > 0)
        return g_strdup_printf("FORCE:%" PRId64, jobs);
    return jobs > 1 ? g_strdup_printf("YES:%" PRId64, jobs) : g_strdup(jobs ? "NO" : "EXCLUSIVE");
}

GfPartitionState *gf_saved_json_partition(const json_t *object)
{
    if (!has_name(object))
        return NULL;
    g_autoptr(GPtrArray) words = gf_strings_new();
    add_word(words, "PartitionName", gf_json_text_at(object, "name"));
    g_autofree char *flags = write_value(json_object_get(object, "flags"), ",");
    add_word(words, "Default", gf_text_list_has(flags, "default") ? "YES" : NULL);
    add_word(words, "ExclusiveUser", gf_text_list_has(flags, "exclusive_user") ? "YES" : NULL);
    g_autofree char *sharing = write_sharing(read_number(gf_json_at(object, "maximums/shares")));
    add_word(words, "OverSubscribe", sharing);

    add_raw_memory(words, "Def", gf_json_at(object, "defaults/memory_per_cpu"));
    add_raw_memory(words, "Max", gf_json_at(object, "maximums/memory_per_cpu"));
    /* v0.0.38 gives each its own key; before it, one key has the raw number. */
    gboolean has_both = json_object_get(object, "default_memory_per_node") != NULL;
    g_autofree char *per_cpu = write_value(json_object_get(object, "default_memory_per_cpu"), "");
    if (has_both)
        add_word(words, "DefMemPerCPU", per_cpu);
    else
        add_raw_memory(words, "Def", json_object_get(object, "default_memory_per_cpu"));
    add_raw_memory(words, "Max", json_object_get(object, "maximum_memory_per_node"));

    /* Up to v0.0.44, CR_CORE_MEMORY is ["CORE", "MEMORY"]. */
    g_autofree char *unit = write_value(json_object_get(object, "select_type"), "_");
    gboolean is_bare = unit && !g_str_has_prefix(unit, "CR_") && !g_str_equal(unit, "NONE");
    g_autofree char *parameters = is_bare ? g_strconcat("CR_", unit, NULL) : g_strdup(unit);
    add_word(words, "SelectTypeParameters", parameters);
    return gf_saved_partition_parse(add_fields(words, object, partition_fields));
}

static void add_core(GArray *cores, gint64 socket, gint64 per_socket, gint64 core)
{
    if (socket >= 0 && core >= 0 && MAX(MAX(socket, per_socket), core) < GF_NUMBERS_LIMIT)
        gf_numbers_add(cores, socket * per_socket + core);
}

/*
 * From v0.0.41 each core of the node is listed, with its status. Before, only the job's are, by
 * socket; and before v0.0.38 not even that can be told.
 */
static GArray *list_cores(const json_t *sockets, gint64 per_socket)
{
    GArray *cores = gf_numbers_new();
    size_t i, j;
    const char *socket_name, *core_name;
    json_t *socket, *core;
    json_array_foreach (sockets, i, socket) {
        const json_t *listed = json_object_get(socket, "cores");
        json_array_foreach (listed, j, core) {
            g_autofree char *status = write_value(json_object_get(core, "status"), ",");
            if (gf_text_list_has(status, "ALLOCATED") || gf_text_list_has(status, "IN_USE"))
                add_core(cores, (gint64)i, (gint64)json_array_size(listed), (gint64)j);
        }
    }
    json_object_foreach (per_socket > 0 ? (json_t *)sockets : NULL, socket_name, socket)
        json_object_foreach (json_object_get(socket, "cores"), core_name, core)
            add_core(cores, gf_text_number(socket_name), per_socket, gf_text_number(core_name));
    gf_numbers_sort(cores);
    return cores;
}

/* "0-3,8", in which each core stands for `threads` numbers. NULL if there are none, or too many. */
static char *write_ranges(const GArray *cores, gint64 threads)
{
    if (cores->len == 0 || threads < 1 || threads >= GF_NUMBERS_LIMIT ||
        (gf_numbers_at(cores, cores->len - 1) + 1) * threads > GF_NUMBERS_LIMIT)
        return NULL;
    GString *text = g_string_new(NULL);
    for (guint first = 0, last = 0; first < cores->len; first = ++last) {
        while (last + 1 < cores->len &&
               gf_numbers_at(cores, last + 1) == gf_numbers_at(cores, last) + 1)
            last++;
        gint64 low = gf_numbers_at(cores, first) * threads;
        gint64 high = (gf_numbers_at(cores, last) + 1) * threads - 1;
        g_string_append_printf(text, "%s%" PRId64, first ? "," : "", low);
        if (high > low)
            g_string_append_printf(text, "-%" PRId64, high);
    }
    return g_string_free(text, FALSE);
}

static gint64 read_first_number(const json_t *object, const char *const *paths)
{
    while (*paths && read_number(gf_json_at(object, *paths)) == GF_UNKNOWN)
        paths++;
    return *paths ? read_number(gf_json_at(object, *paths)) : GF_UNKNOWN;
}

/* `share` is what the job has on the node, which `state` describes unless it is NULL. */
static GfAllocation *read_share(const json_t *share, const GfNodeState *state)
{
    GfAllocation *allocation = gf_record_new(&gf_allocation_type);
    allocation->exact = TRUE;
    allocation->memory = read_first_number(
        share, (const char *[]){"memory/allocated", "memory_allocated", "memory", NULL});
    allocation->cpus = read_first_number(share, (const char *[]){"cpus/count", "cpus", NULL});
    g_autoptr(GArray) cores =
        list_cores(json_object_get(share, "sockets"), state ? state->cores_per_socket : 0);
    /* Like scontrol's text, this counts each thread of the job's cores. */
    allocation->cpu_ids = state ? write_ranges(cores, state->threads_per_core) : NULL;
    if (state && allocation->cpu_ids)
        allocation->cpus = cores->len * state->threads_per_core;
    else
        allocation->core_ids = write_ranges(cores, 1);
    return allocation;
}

static const json_t *find_share(const json_t *resources, guint position)
{
    const json_t *shares = gf_json_at(resources, "nodes/allocation");
    if (!shares)
        shares = json_object_get(resources, "allocated_nodes");
    g_autofree char *key = g_strdup_printf("%u", position);
    return json_is_array(shares) ? json_array_get(shares, position) : json_object_get(shares, key);
}

static gboolean are_alike(const GfAllocation *a, const GfAllocation *b)
{
    return a->cpus == b->cpus && a->memory == b->memory && g_strcmp0(a->gres, b->gres) == 0 &&
           g_strcmp0(a->cpu_ids, b->cpu_ids) == 0 && g_strcmp0(a->core_ids, b->core_ids) == 0;
}

static void name_last_allocation(GPtrArray *allocations, GPtrArray *names)
{
    if (names->len > 0)
        ((GfAllocation *)allocations->pdata[allocations->len - 1])->nodes = gf_hostlist_fold(names);
    g_ptr_array_set_size(names, 0);
}

/* Replaces the job's estimate with what it has on each node, if the record says. */
static void read_allocations(GfJob *job, const json_t *object, const GfMerge *merge)
{
    const json_t *resources = json_object_get(object, "job_resources");
    const json_t *details = json_object_get(object, "gres_detail");
    const GfAllocation *estimate = job->allocations->len == 1 ? job->allocations->pdata[0] : NULL;
    GfHostlistSize size;
    if (!estimate || !gf_hostlist_measure(estimate->nodes, &size, NULL) ||
        !find_share(resources, (guint)size.names - 1) ||
        size.names > json_array_size(gf_json_at(resources, "nodes/allocation")) +
                         json_array_size(json_object_get(resources, "allocated_nodes")) +
                         json_object_size(json_object_get(resources, "allocated_nodes")))
        return;
    /* Without -d, some releases leave the GPUs out. */
    g_autoptr(GPtrArray) gres = gf_gres_items(estimate->gres);
    if (json_array_size(details) == 0 &&
        (job->ask || gf_gres_count(gres, "gpu") + gf_gres_count_shared(gres) > 0))
        return;

    gint64 even_cpus = estimate->cpus;
    g_autoptr(GPtrArray) names = gf_hostlist_names(estimate->nodes), alike = g_ptr_array_new();
    g_ptr_array_set_size(job->allocations, 0);
    GF_FOREACH (char, name, names) {
        g_autoptr(GfAllocation) allocation =
            read_share(find_share(resources, name_index), gf_merge_find_node(merge, name));
        const char *detail = json_string_value(json_array_get(details, name_index));
        allocation->gres = g_strdup(detail ? detail : "");
        if (allocation->cpus == GF_UNKNOWN)
            allocation->cpus = even_cpus;
        if (alike->len == 0 ||
            !are_alike(allocation, job->allocations->pdata[job->allocations->len - 1])) {
            name_last_allocation(job->allocations, alike);
            g_ptr_array_add(job->allocations, g_steal_pointer(&allocation));
        }
        g_ptr_array_add(alike, name);
    }
    name_last_allocation(job->allocations, alike);
}

GfJob *gf_saved_json_job(const json_t *object, const GfMerge *merge)
{
    g_autofree char *states = write_value(json_object_get(object, "job_state"), ",");
    if (!states)
        return NULL;
    g_autoptr(GPtrArray) words = gf_strings_new();
    g_autofree char *user = write_value(json_object_get(object, "user_name"), "");
    g_autofree char *uid = write_value(json_object_get(object, "user_id"), "");
    g_ptr_array_add(words, g_strdup_printf("UserId=%s(%s)",
                                           user  ? user
                                           : uid ? uid
                                                 : "unknown",
                                           uid ? uid : ""));
    gboolean is_completing = gf_text_list_has(states, "COMPLETING");
    states[strcspn(states, ",")] = '\0';
    add_word(words, "JobState", is_completing ? "COMPLETING" : states);
    char **fields = add_fields(words, object, job_fields);
    GfJob *job = gf_saved_job_read(read_number(json_object_get(object, "job_id")), fields, fields);
    if (job)
        read_allocations(job, object, merge);
    return job;
}
