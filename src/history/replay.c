/*
 * A node's stranded time is shared among its jobs by how far each exceeds its GPUs' shares. The
 * node keeps a meter of the time stranded for each unit of excess, and a job reads it when it
 * starts and when it ends, so no event costs more for the other jobs that are there.
 */
#include "history/replay.h"

#include "base/moment.h"
#include "base/order.h"
#include "history/replay-held.h"
#include "history/replay-queue.h"
#include "history/replay-sharing.h"
#include "policy/share.h"

#define LOOKAHEAD 4U /* events */

typedef struct {
    GfHeldResources held;
    gint64 in_use, stranded;
    gint64 recoverable, unmeasured; /* of the stranded GPUs */
    GfCause cause;
    gint64 read_at; /* when the meter was last brought up to date */
    gint64 waited;  /* the pool's wait until then */
    GfLoss meter[GF_CAUSE_COUNT];
} Load;

typedef struct {
    GfLosses *losses;
    GfLines *lines;
    Load *loads;
    GfSharingMeters *sharing;
    gint64 now, day_ends;
    gint64 gpus, in_use, stranded;
    GfLoss blameless;
} Replay;

/* In the order in which those of one second happen. */
typedef enum {
    JOB_ENDS,
    WAIT_ENDS,
    WAIT_BEGINS,
    JOB_STARTS,
    EVENT_COUNT
} Event;

static const GfHistoryJob *job_at(const GfLosses *losses, guint32 position)
{
    return &g_array_index(losses->history->jobs, GfHistoryJob, position);
}

static const GfHistoryNode *node_at(const Replay *replay, guint32 position)
{
    return &g_array_index(replay->losses->history->nodes, GfHistoryNode, position);
}

static void read_meter(Replay *replay, guint32 position)
{
    Load *load = &replay->loads[position];
    GfPool *pool = replay->lines->pool_of[node_at(replay, position)->partitions];
    gint64 waited = gf_pool_waited(pool, replay->now), excess = load->held.excess[load->cause];
    GfLoss loss = {(double)(load->stranded * (replay->now - load->read_at)),
                   (double)(load->stranded * (waited - load->waited))};
    gf_loss_add(&replay->losses->by_cause[load->cause], loss, 1);
    if (excess > 0)
        gf_loss_add(&load->meter[load->cause], loss, 1 / (double)excess);
    else
        gf_loss_add(&replay->blameless, loss, 1);
    double recoverable = (double)(load->recoverable * (waited - load->waited));
    double unmeasured = (double)(load->unmeasured * (waited - load->waited));
    replay->losses->recoverable += recoverable;
    replay->losses->unmeasured += unmeasured;
    pool->seconds_in_use += (double)(load->in_use * (replay->now - load->read_at));
    pool->seconds_stranded += loss.while_waiting;
    pool->seconds_recoverable += recoverable;
    pool->seconds_unmeasured += unmeasured;
    gf_sharing_meters_advance(replay->sharing, position, &load->held, replay->now);
    load->read_at = replay->now;
    load->waited = waited;
}

/* Of the `stranded` GPUs, which lack CPUs or memory. */
static void count_recoverable(Load *load, const GfHistoryNode *node, gint64 stranded)
{
    load->recoverable = load->unmeasured = 0;
    if (stranded == 0)
        return;
    gint64 most = gf_held_resources_strand_by_use(&load->held, node, load->held.unmeasured_cpus);
    gint64 least = gf_held_resources_strand_by_use(&load->held, node, 0);
    load->recoverable = MAX(stranded - most, 0);
    load->unmeasured = MAX(stranded - least, 0) - load->recoverable;
}

static void recount(Replay *replay, guint32 position)
{
    const GfHistoryNode *node = node_at(replay, position);
    Load *load = &replay->loads[position];
    GfFree free = gf_held_resources_leaves(&load->held, node);
    GfStranding stranding = gf_stranding(free, node->share);
    gint64 unasked = MIN(load->held.excess[GF_CAUSE_WHOLE_NODE], node->gpus);
    gint64 stranded = stranding.gpus + unasked, in_use = node->gpus - free.gpus - unasked;

    gf_lines_strand(replay->lines, replay->lines->pool_of[node->partitions],
                    stranded - load->stranded);
    replay->stranded += stranded - load->stranded;
    replay->in_use += in_use - load->in_use;
    load->stranded = stranded;
    load->in_use = in_use;
    count_recoverable(load, node, stranding.gpus);
    load->cause = stranding.by_cpus ? GF_CAUSE_CPUS : GF_CAUSE_MEMORY;
    if (unasked > 0)
        load->cause = GF_CAUSE_WHOLE_NODE;
    /* A meter that nobody is reading starts afresh, which keeps its precision. */
    for (GfCause cause = 0; cause < GF_CAUSE_COUNT; cause++)
        if (load->held.excess[cause] == 0)
            load->meter[cause] = (GfLoss){0};
}

static gboolean is_excused(const GfHandout *handout, const GfHeldResources *holding,
                           const GfHistoryNode *node, GfCause cause)
{
    GfHeld held = {holding->gpus,
                   holding->cpus,
                   holding->memory,
                   node->memory,
                   node->sockets > 0 ? node->cpus / node->sockets : GF_UNKNOWN,
                   node->share};
    if (cause == GF_CAUSE_WHOLE_NODE)
        return handout->whole_nodes;
    return cause == GF_CAUSE_CPUS ? gf_handout_gives_cpus(handout, &held)
                                  : gf_handout_gives_memory(handout, &held);
}

static void judge(Replay *replay, guint32 position, guint32 on, const GfHeldResources *held)
{
    const GfHistoryJob *job = job_at(replay->losses, position);
    const GfHistoryNode *node = node_at(replay, on);
    const GfLine *line = gf_lines_find(replay->lines, job);
    GfJobOutcome *outcome = &replay->losses->outcomes[position];
    guint would =
        outcome->would | gf_held_resources_judge(held, node, line->share, &replay->loads[on].held);
    /* The submit policy passes every job where nodes are given out whole. */
    if (gf_history_handout(replay->losses->history, job)->whole_nodes)
        would = 0;
    if (job->gpus == 0 && job->parts == 0 && !job->may_have_parts && line->has_only_gpu_nodes)
        would |= 1U << GF_WOULD_STOP_NO_GPU;
    if (would & 1U << GF_WOULD_REFUSE_RESERVE)
        would &= ~(1U << GF_WOULD_QUEUE_RESERVE);
    outcome->would = (guint8)would;
    outcome->has_run = TRUE;
    outcome->is_whole_node |= held->excess[GF_CAUSE_WHOLE_NODE] > 0;
    outcome->is_over_shares |= held->charge.cpus > 0 || held->charge.memory > 0;
    if (outcome->cpus_used < 0)
        return;
    GfHeldResources used = gf_held_resources_cut_to_use(held, job, outcome);
    outcome->uses_past_part |= used.cpus * node->gpus > used.gpus * node->cpus ||
                               (outcome->memory_used > 0 && node->memory != GF_UNKNOWN &&
                                used.memory * node->gpus > used.gpus * node->memory);
    outcome->strands_by_use |=
        gf_stranding(gf_held_resources_leaves(&used, node), line->share).gpus > 0;
}

/* A job's part of a node's stranded time is the meter as it leaves (-1), less as it came (1). */
static void blame(Replay *replay, guint32 position, guint32 on, const GfHeldResources *held,
                  int change)
{
    const GfHandout *handout =
        gf_history_handout(replay->losses->history, job_at(replay->losses, position));
    GfJobOutcome *outcome = &replay->losses->outcomes[position];
    for (GfCause cause = 0; cause < GF_CAUSE_COUNT; cause++) {
        if (held->excess[cause] <= 0)
            continue;
        GfLoss meter = replay->loads[on].meter[cause];
        double times = (double)(-change * held->excess[cause]);
        if (is_excused(handout, held, node_at(replay, on), cause)) {
            gf_loss_add(&replay->blameless, meter, times);
            outcome->excused += (float)(meter.while_waiting * times);
            outcome->is_excused = TRUE;
        } else {
            gf_loss_add(&outcome->loss, meter, times);
        }
        if (cause == GF_CAUSE_CPUS)
            outcome->by_cpus += (float)(meter.while_waiting * times);
    }
}

/* A job takes its nodes (1), or leaves them (-1). With 0, it ran for no time and is only judged. */
static void move_job(Replay *replay, guint32 position, int change)
{
    const GfHistoryJob *job = job_at(replay->losses, position);
    const GfHandout *handout = gf_history_handout(replay->losses->history, job);
    for (guint place = 0; place < job->places; place++) {
        guint32 on =
            g_array_index(replay->losses->history->places, guint32, job->first_place + place);
        Load *load = &replay->loads[on];
        GfHeldResources held = gf_held_resources_of(job, place, node_at(replay, on));
        held.unshared_jobs = handout->own_cores;
        gf_held_resources_set_use(&held, job, replay->losses->outcomes[position].cpus_used);
        if (change >= 0)
            judge(replay, position, on, &held);
        read_meter(replay, on);
        gf_held_resources_add(&load->held, &held, change);
        blame(replay, position, on, &held, change);
        gf_sharing_meters_move(replay->sharing, on, position, &held, change);
        recount(replay, on);
    }
}

static void advance(Replay *replay, gint64 to)
{
    GfLosses *losses = replay->losses;
    GPtrArray *days = losses->rows[GF_BY_DAY], *weeks = losses->rows[GF_BY_WEEK];
    while (replay->now < to) {
        if (replay->now >= replay->day_ends) {
            gint64 monday = gf_moment_week(replay->now);
            gf_losses_add_row(losses, GF_BY_DAY, gf_moment_format(replay->now, "%F"));
            if (weeks->len == 0 || monday == replay->now)
                gf_losses_add_row(losses, GF_BY_WEEK, gf_moment_format(monday, "%F"));
            replay->day_ends = gf_moment_next_day(replay->now);
        }
        gint64 seconds = MIN(to, replay->day_ends) - replay->now;
        GfLoss rate = {(double)replay->stranded, (double)replay->lines->stranded_while_waiting};
        GfLossRow *rows[] = {days->pdata[days->len - 1], weeks->pdata[weeks->len - 1]};
        for (size_t i = 0; i < G_N_ELEMENTS(rows); i++) {
            gf_loss_add(&rows[i]->loss, rate, (double)seconds);
            rows[i]->capacity += (double)(replay->gpus * seconds);
        }
        gf_loss_add(&losses->stranded, rate, (double)seconds);
        losses->capacity += (double)(replay->gpus * seconds);
        losses->in_use += (double)(replay->in_use * seconds);
        replay->now += seconds;
    }
}

typedef struct {
    const GfLosses *losses;
    Event event;
} Timing;

/* When that happens to a job, within the time looked at. */
static gboolean find_time(guint32 position, gconstpointer data, guint32 *time)
{
    const Timing *timing = data;
    const GfLosses *losses = timing->losses;
    const GfHistoryJob *job = job_at(losses, position);
    gboolean is_wait = timing->event == WAIT_BEGINS || timing->event == WAIT_ENDS;
    if (is_wait ? job->eligible == 0 || (job->gpus == 0 && job->parts == 0) : job->places == 0)
        return FALSE;
    gint64 from = MAX(is_wait ? job->eligible : job->start, losses->since);
    gint64 to = MIN(is_wait && job->start > 0 ? job->start : job->end, losses->until);
    *time = (guint32)(timing->event == WAIT_BEGINS || timing->event == JOB_STARTS ? from : to);
    return from < to || (timing->event == JOB_STARTS && from == to && job->start == from);
}

static void happen(Replay *replay, Event event, guint32 position)
{
    const GfHistoryJob *job = job_at(replay->losses, position);
    if (event == JOB_STARTS)
        move_job(replay, position, replay->now < MIN(job->end, replay->losses->until));
    else if (event == JOB_ENDS)
        move_job(replay, position, -1);
    else
        gf_lines_change(replay->lines, job, event == WAIT_BEGINS ? 1 : -1, replay->now);
}

/* Millions of jobs outgrow the cache, and they come up in no order that the processor foresees. */
static guint32 take_and_prefetch(const GfLosses *losses, const GArray *order, guint *done)
{
    if (*done + 2 * LOOKAHEAD < order->len) {
        guint32 later = g_array_index(order, guint32, *done + 2 * LOOKAHEAD);
        __builtin_prefetch(job_at(losses, later));
        __builtin_prefetch(&job_at(losses, later)->places);
        __builtin_prefetch(&losses->outcomes[later]);
        const GfHistoryJob *sooner =
            job_at(losses, g_array_index(order, guint32, *done + LOOKAHEAD));
        if (sooner->places > 0)
            __builtin_prefetch(
                &g_array_index(losses->history->places, guint32, sooner->first_place));
    }
    return g_array_index(order, guint32, (*done)++);
}

static void play(Replay *replay, const GArray *jobs)
{
    GArray *orders[EVENT_COUNT];
    guint done[EVENT_COUNT] = {0};
    for (Event event = 0; event < EVENT_COUNT; event++)
        orders[event] = gf_order_by(jobs, find_time, &(Timing){replay->losses, event});
    for (;;) {
        Event next = EVENT_COUNT;
        guint32 soonest = G_MAXUINT32, time;
        for (Event event = 0; event < EVENT_COUNT; event++) {
            if (done[event] < orders[event]->len &&
                find_time(g_array_index(orders[event], guint32, done[event]),
                          &(Timing){replay->losses, event}, &time) &&
                time < soonest) {
                soonest = time;
                next = event;
            }
        }
        if (next == EVENT_COUNT)
            break;
        advance(replay, soonest);
        happen(replay, next, take_and_prefetch(replay->losses, orders[next], &done[next]));
    }
    for (Event event = 0; event < EVENT_COUNT; event++)
        g_array_unref(orders[event]);
}

typedef struct {
    const GfLosses *losses;
    size_t offset;
} Member;

static gboolean find_member(guint32 position, gconstpointer data, guint32 *key)
{
    const Member *member = data;
    *key = G_STRUCT_MEMBER(guint32, job_at(member->losses, position), member->offset);
    return TRUE;
}

GArray *gf_replay_list_runs(const GfLosses *losses)
{
    static const size_t keys[] = {offsetof(GfHistoryJob, start), offsetof(GfHistoryJob, task),
                                  offsetof(GfHistoryJob, id)};
    GArray *order = gf_order_new(losses->history->jobs->len);
    for (size_t i = 0; i < G_N_ELEMENTS(keys); i++) {
        g_autoptr(GArray) former = order;
        order = gf_order_by(former, find_member, &(Member){losses, keys[i]});
    }
    guint32 *positions = (guint32 *)order->data;
    guint kept = 0;
    for (guint i = 0; i < order->len; i++) {
        const GfHistoryJob *job = job_at(losses, positions[i]);
        const GfHistoryJob *last = kept > 0 ? job_at(losses, positions[kept - 1]) : NULL;
        if (!last || job->start == 0 || job->start != last->start || job->id != last->id ||
            job->task != last->task)
            positions[kept++] = positions[i];
        else if (job->end > last->end)
            positions[kept - 1] = positions[i];
    }
    return g_array_set_size(order, kept);
}

GfLosses *gf_replay(GfHistory *history, const GfSettings *settings, gint64 since, gint64 until)
{
    GfLosses *losses = gf_losses_new(history);
    gf_history_mark_hidden_parts(history);
    losses->since = since;
    losses->until = until;
    losses->share = history->shares->len == 1
                        ? g_array_index(history->shares, GfShareCount, 0).sourced.share
                        : gf_share_in(settings, NULL, &(GfJobDefaults){0}).share;
    g_autoptr(GfLines) lines = gf_lines_new(history, settings);
    g_autofree Load *loads = g_new0(Load, history->nodes->len);
    g_autoptr(GfSharingMeters) sharing = gf_sharing_meters_new(losses);
    Replay replay = {
        .losses = losses, .lines = lines, .loads = loads, .sharing = sharing, .now = since};
    for (guint32 i = 0; i < history->nodes->len; i++) {
        loads[i].read_at = since;
        replay.gpus += node_at(&replay, i)->gpus;
        if (node_at(&replay, i)->gpus > 0)
            recount(&replay, i);
    }

    GArray *runs = gf_replay_list_runs(losses);
    gf_replay_measure_use(losses, runs);
    play(&replay, runs);
    g_array_unref(runs);
    advance(&replay, until);
    for (guint32 i = 0; i < history->nodes->len; i++)
        if (node_at(&replay, i)->gpus > 0)
            read_meter(&replay, i);
    if (lines->has_strays)
        gf_strings_add_once(history->caveats,
                            "some GPU jobs waited for a partition in which no node with GPUs is "
                            "known, and those waits do not count");
    gf_replay_tally(losses, replay.blameless);
    gf_sharing_meters_finish(sharing);
    gf_replay_sum_partitions(losses, lines->pools);
    return losses;
}
