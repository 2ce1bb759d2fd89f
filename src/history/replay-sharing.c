/*
 * A node is crowded while its jobs hold more CPUs than it has. Unshared cores have room for only
 * CPUs/held of those jobs, so the rest of their GPU time is what sharing added.
 *
 * Accounting has the CPU time that a job got, and not what it wanted. A job that used less than its
 * neighbours left it was not slowed. One that used all of that is taken to have wanted as much as
 * the busy jobs that had their cores to themselves.
 */
#include "history/replay-sharing.h"

#include "base/order.h"

/* A job that used this part of what it could get was held back. */
#define SATURATED 0.9
/* One that uses this part of its CPUs is busy. */
#define BUSY 0.5

/* Sums over the seconds for which a node was crowded. */
typedef struct {
    double seconds, cpus_held, cpus_used;
    double added; /* for each GPU in use */
} Reading;

typedef struct {
    Reading reading;
    gint64 read_at;
} Meter;

/* What a running job has seen of its nodes' meters. */
typedef struct {
    Reading reading;
    gint64 jobs_per_core;
    guint places; /* that it still has */
} Stay;

struct GfSharingMeters {
    GfLosses *losses;
    Meter *meters;     /* by node */
    GHashTable *stays; /* position -> Stay */
    GArray *floors; /* float, beside `crowded`: the part of its CPUs that a job was sure to get */
    double busy_use, busy_seconds; /* of the busy jobs that were never crowded */
};

GfSharingMeters *gf_sharing_meters_new(GfLosses *losses)
{
    GfSharingMeters *meters = g_new0(GfSharingMeters, 1);
    meters->losses = losses;
    meters->meters = g_new0(Meter, losses->history->nodes->len);
    meters->stays = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    meters->floors = g_array_new(FALSE, FALSE, sizeof(float));
    return meters;
}

void gf_sharing_meters_free(GfSharingMeters *meters)
{
    if (!meters)
        return;
    g_free(meters->meters);
    g_hash_table_unref(meters->stays);
    g_array_unref(meters->floors);
    g_free(meters);
}

static const GfHistoryNode *node_at(const GfSharingMeters *meters, guint32 node)
{
    return &g_array_index(meters->losses->history->nodes, GfHistoryNode, node);
}

static const GfHistoryJob *job_at(const GfLosses *losses, guint32 position)
{
    return &g_array_index(losses->history->jobs, GfHistoryJob, position);
}

void gf_sharing_meters_advance(GfSharingMeters *meters, guint32 node, const GfHeldResources *all,
                               gint64 now)
{
    gint64 cpus = node_at(meters, node)->cpus;
    if (node_at(meters, node)->jobs_per_core <= 1)
        return;
    Meter *meter = &meters->meters[node];
    double seconds = (double)(now - meter->read_at);
    meter->read_at = now;
    if (cpus <= 0 || all->cpus <= cpus)
        return;
    meter->reading.seconds += seconds;
    meter->reading.cpus_held += seconds * (double)all->cpus;
    meter->reading.cpus_used +=
        seconds * ((double)all->used_millicpus / 1000 + (double)all->unmeasured_cpus);
    meter->reading.added += seconds * (1 - (double)cpus / (double)all->cpus);
}

static double find_seconds(const GfLosses *losses, const GfHistoryJob *job)
{
    return (double)(MIN(job->end, losses->until) - MAX(job->start, losses->since));
}

/* The part of its CPUs that the job used, or below 0. */
static double find_use(const GfLosses *losses, guint32 position)
{
    return MIN((double)losses->outcomes[position].cpus_used / job_at(losses, position)->cpus, 1);
}

/* A core is taken to be divided evenly among the jobs that want it. */
static double find_floor(const Stay *stay, const GfHistoryJob *job, double use, double seconds)
{
    const Reading *reading = &stay->reading;
    double own = (double)job->cpus / job->nodes;
    double others_held = reading->cpus_held / reading->seconds - own;
    double others_used = reading->cpus_used / reading->seconds - use * own;
    double taken = CLAMP(others_used * (double)(stay->jobs_per_core - 1) / MAX(others_held, own), 0,
                         1 - 1 / (double)stay->jobs_per_core);
    return 1 - taken * MIN(reading->seconds / job->places / seconds, 1);
}

static void end_stay(GfSharingMeters *meters, guint32 position, const Stay *stay)
{
    GfLosses *losses = meters->losses;
    const GfHistoryJob *job = job_at(losses, position);
    double use = find_use(losses, position), seconds = find_seconds(losses, job);
    if (stay->reading.seconds < 1) {
        meters->busy_use += use >= BUSY ? use * seconds : 0;
        meters->busy_seconds += use >= BUSY ? seconds : 0;
        return;
    }
    GfCrowdedJob crowded = {position, (float)stay->reading.added, GF_UNKNOWN, 0};
    float floor = (float)find_floor(stay, job, MAX(use, 0), seconds);
    g_array_append_val(losses->crowded, crowded);
    g_array_append_val(meters->floors, floor);
}

void gf_sharing_meters_move(GfSharingMeters *meters, guint32 node, guint32 position,
                            const GfHeldResources *own, int change)
{
    gint64 jobs_per_core = node_at(meters, node)->jobs_per_core;
    if (jobs_per_core <= 1 || change == 0)
        return;
    gpointer key = GUINT_TO_POINTER(position);
    Stay *stay = g_hash_table_lookup(meters->stays, key);
    if (!stay) {
        stay = g_new0(Stay, 1);
        g_hash_table_insert(meters->stays, key, stay);
    }
    const Reading *reading = &meters->meters[node].reading;
    stay->reading.seconds -= change * reading->seconds;
    stay->reading.cpus_held -= change * reading->cpus_held;
    stay->reading.cpus_used -= change * reading->cpus_used;
    stay->reading.added -= change * reading->added * (double)own->gpus;
    stay->jobs_per_core = MAX(stay->jobs_per_core, jobs_per_core);
    stay->places = change > 0 ? stay->places + 1 : stay->places - 1;
    if (stay->places > 0)
        return;
    end_stay(meters, position, stay);
    g_hash_table_remove(meters->stays, key);
}

/* Those that hit their limit come first, and then the slowest. */
static gboolean rank_job(guint32 index, gconstpointer data, guint32 *key)
{
    const GfLosses *losses = data;
    const GfCrowdedJob *crowded = &g_array_index(losses->crowded, GfCrowdedJob, index);
    gboolean timed_out = job_at(losses, crowded->position)->timed_out;
    *key = (timed_out ? G_MAXINT32 : G_MAXUINT32) - (guint32)(MAX(crowded->slowdown, 0) * 1000);
    return timed_out || crowded->slowdown > GF_SLOWED;
}

void gf_sharing_meters_finish(GfSharingMeters *meters)
{
    GfLosses *losses = meters->losses;
    double wanted = meters->busy_seconds > 0 ? meters->busy_use / meters->busy_seconds : 1;
    for (guint i = 0; i < losses->crowded->len; i++) {
        GfCrowdedJob *crowded = &g_array_index(losses->crowded, GfCrowdedJob, i);
        const GfHistoryJob *job = job_at(losses, crowded->position);
        double use = find_use(losses, crowded->position);
        double floor = g_array_index(meters->floors, float, i);
        if (use < 0)
            continue;
        double slowdown = use < SATURATED * floor ? 1 : CLAMP(wanted / use, 1, 1 / floor);
        crowded->slowdown = (float)slowdown;
        crowded->lost = (float)(job->gpus * find_seconds(losses, job) * (1 - 1 / slowdown));
    }
    g_autoptr(GArray) all = gf_order_new(losses->crowded->len);
    g_array_unref(losses->hurt);
    losses->hurt = gf_order_by(all, rank_job, losses);
}
