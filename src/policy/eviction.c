#include "policy/eviction.h"

#include "abi/places.h"
#include "model/node/expected.h"

#include <string.h>

/* What the node view says of all of one process's holds. */
typedef struct {
    GfEviction *eviction;
    gboolean uses_own_gpu; /* or may */
    gboolean is_on_given_gpu, is_on_users_gpu;
} Case;

static void eviction_free(gpointer data)
{
    GfEviction *eviction = data;
    g_ptr_array_unref(eviction->devices);
    g_free(eviction->starter_name);
    g_free(eviction);
}

static gboolean has_no_right(const GfHolder *holder)
{
    return holder->verdict == GF_VERDICT_TRESPASS || holder->verdict == GF_VERDICT_ESCAPED ||
           holder->verdict == GF_VERDICT_LEFTOVER || holder->verdict == GF_VERDICT_ONLY_HOLDS;
}

static int rank(GfActivity activity)
{
    return activity == GF_ACTIVITY_HOLDS ? -1 : (int)activity;
}

static gboolean is_users(const GPtrArray *jobs, const GfEviction *eviction)
{
    GF_FOREACH (const GfJob, job, jobs)
        if (job->uid != GF_UNKNOWN &&
            (job->uid == eviction->starter || job->uid == eviction->process->uid))
            return TRUE;
    return FALSE;
}

static void add_hold(Case *found, const GfGpuUse *use, const GfHolder *holder)
{
    GfEviction *eviction = found->eviction;
    GfActivity activity = holder->hold->activity;
    if (!has_no_right(holder)) {
        found->uses_own_gpu |= activity != GF_ACTIVITY_HOLDS;
        return;
    }
    if (activity != GF_ACTIVITY_HOLDS) {
        found->is_on_given_gpu |= use->owners->len + use->sibling_owners->len > 0;
        found->is_on_users_gpu |=
            is_users(use->owners, eviction) || is_users(use->sibling_owners, eviction);
    }
    if (eviction->devices->len == 0 || rank(activity) > rank(eviction->activity)) {
        g_ptr_array_set_size(eviction->devices, 0);
        eviction->activity = activity;
        eviction->verdict = holder->verdict;
    }
    if (activity == eviction->activity)
        g_ptr_array_add(eviction->devices, use->gpu->device);
}

static const char *find_reason_to_leave(const GfNodeView *view, const Case *found)
{
    const GfProcess *process = found->eviction->process;
    if (found->eviction->activity == GF_ACTIVITY_HOLDS)
        return "it only holds the file";
    if (view->owners_doubt)
        return "it is not certain whose the GPU is";
    if (found->uses_own_gpu)
        return "it may be using a GPU of its own too";
    if (found->is_on_users_gpu && process->place != GF_PLACE_JOB)
        return "its user's job has the GPU";
    return NULL;
}

static const char *find_reason_for_force(const Case *found)
{
    const GfEviction *eviction = found->eviction;
    const GfProcess *process = eviction->process;
    if (eviction->activity == GF_ACTIVITY_UNKNOWN)
        return "the driver did not say whether it computes";
    if (process->place == GF_PLACE_JOB)
        return NULL;
    if (!process->container)
        return process->uid == 0 ? "it is root's" : NULL;
    return found->is_on_given_gpu && eviction->starter == GF_UNKNOWN &&
                   gf_uid_is_system(process->uid)
               ? "the GPU's owner may have started it"
               : NULL;
}

static void decide(const GfNodeView *view, const Case *found, gboolean force)
{
    GfEviction *eviction = found->eviction;
    eviction->reason = find_reason_to_leave(view, found);
    if (eviction->reason)
        return;
    eviction->reason = force ? NULL : find_reason_for_force(found);
    eviction->action = eviction->reason ? GF_EVICT_NEEDS_FORCE : GF_EVICT_END;
}

static Case judge(const GfNodeView *view, GHashTable *holders, const GfProcess *process,
                  gint64 starter)
{
    Case found = {g_new(GfEviction, 1), FALSE, FALSE, FALSE};
    *found.eviction = (GfEviction){process, g_ptr_array_new(), .starter = starter};
    GF_FOREACH (const GfGpuUse, use, view->gpus) {
        const GfHolder *holder =
            g_hash_table_lookup(holders, gf_process_hold(process, use->gpu->device));
        if (holder)
            add_hold(&found, use, holder);
    }
    return found;
}

GPtrArray *gf_evictions_plan(const GfNodeView *view, gboolean force, GfStarterFinder *find_starter,
                             gconstpointer data)
{
    g_autoptr(GHashTable) holders = g_hash_table_new(NULL, NULL); /* by their GfHold */
    GF_FOREACH (const GfGpuUse, use, view->gpus)
        GF_FOREACH (GfHolder, holder, use->holders)
            g_hash_table_insert(holders, (gpointer)holder->hold, holder);

    GPtrArray *evictions = g_ptr_array_new_with_free_func(eviction_free);
    g_autoptr(GHashTable) spared = g_hash_table_new(g_str_hash, g_str_equal); /* containers */
    GF_FOREACH (const GfProcess, process, view->snapshot->machine->holders) {
        Case found = judge(view, holders, process,
                           process->container ? find_starter(process, data) : GF_UNKNOWN);
        GfEviction *eviction = found.eviction;
        decide(view, &found, force);
        if (process->container && (eviction->devices->len == 0 || eviction->action != GF_EVICT_END))
            g_hash_table_add(spared, process->container);
        /* A healthy job holds every GPU that it can open. */
        if (eviction->devices->len == 0 ||
            (found.uses_own_gpu && eviction->activity == GF_ACTIVITY_HOLDS))
            eviction_free(eviction);
        else
            g_ptr_array_add(evictions, eviction);
    }
    /* Other kinds of container, such as LXC's, are whole machines. */
    GF_FOREACH (GfEviction, eviction, evictions) {
        const char *container = eviction->process->container;
        eviction->is_with_container = container && strlen(container) == GF_CONTAINER_ID_LENGTH &&
                                      !g_hash_table_contains(spared, container);
    }
    return evictions;
}

gboolean gf_evictions_remain(const GPtrArray *evictions)
{
    GF_FOREACH (const GfEviction, eviction, evictions)
        if (eviction->activity != GF_ACTIVITY_HOLDS && eviction->action != GF_EVICT_ENDED &&
            eviction->action != GF_EVICT_KILLED)
            return TRUE;
    return FALSE;
}
