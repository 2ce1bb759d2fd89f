#include "policy/advice-choice.h"

#include "policy/sharing.h"

/* Parts of the GPU time in use. */
#define WORTH_A_CHANGE 0.02
#define WORTH_SHARING 0.05
/* Parts of any whole. */
#define HARDLY_ANY 0.01
#define FEW 0.05
#define SOME 0.25
#define HALF 0.5
#define MOST 0.75
#define NEARLY_ALL 0.95

static gboolean reaches(double amount, double part, double whole)
{
    return amount > 0 && amount >= part * whole;
}

static gboolean counts(gint64 count, double part, gint64 whole)
{
    return reaches((double)count, part, (double)whole);
}

/* Jobs whose use is not known may have been slowed or not, so they count on neither side. */
static gboolean does_sharing_win_little(const GfPartitionFigures *figures)
{
    const GfSharingOutcome *sharing = &figures->sharing;
    double measured = sharing->added - sharing->unmeasured;
    return reaches(measured, HALF, sharing->added) &&
           reaches(sharing->slowed_away, WORTH_A_CHANGE, figures->in_use) &&
           reaches(sharing->slowed_away, MOST, measured);
}

gboolean gf_advice_is_worth_sharing(const GfPartitionFigures *figures, double recoverable)
{
    return reaches(recoverable, WORTH_SHARING, figures->in_use) &&
           reaches(recoverable, SOME, figures->stranded);
}

/* Keeping cores for GPUs delivers less GPU time than stock Slurm, if GPU jobs want more too. */
static gboolean is_keeping_safe(const GfPartitionFigures *figures, const GfPartitionFacts *facts)
{
    return !facts->shares_cores && facts->response != GF_RESPONSE_RESERVE &&
           figures->past_spare == 0 && !counts(figures->over_shares, FEW, figures->gpu_jobs);
}

static gboolean may_reject(const GfPartitionFacts *facts)
{
    return facts->response == GF_RESPONSE_WARN ||
           (facts->response == GF_RESPONSE_REJECT && !facts->is_strict);
}

GfChoice gf_advice_choose(const GfPartitionFigures *figures, const GfPartitionFacts *facts)
{
    const GfSharingOutcome *sharing = &figures->sharing;
    double stranded = figures->stranded;
    gboolean kills = facts->shares_cores && counts(sharing->cut_short, HARDLY_ANY, figures->jobs);
    const struct {
        gboolean holds;
        GfAction action;
        double at_stake;
    } rows[GF_GROUND_COUNT] = {
        [GF_GROUND_SHARING_WINS_LITTLE] = {facts->shares_cores && does_sharing_win_little(figures),
                                           GF_ACTION_UNSHARE_CORES, sharing->slowed_away},
        [GF_GROUND_SHARING_KILLS] = {kills && sharing->grace > GF_SHARING_MAX_GRACE,
                                     GF_ACTION_UNSHARE_CORES, sharing->in_cut_short},
        [GF_GROUND_GRACE_TOO_SHORT] = {kills && sharing->grace > facts->grace,
                                       GF_ACTION_SHARE_CORES, sharing->in_cut_short},
        [GF_GROUND_LITTLE_STRANDED] = {!reaches(stranded, WORTH_A_CHANGE, figures->in_use),
                                       GF_ACTION_NOTHING, stranded},
        [GF_GROUND_DEFAULTS] = {facts->can_default &&
                                    reaches(figures->by_defaults, HALF, stranded) &&
                                    !counts(figures->need_defaults, FEW, figures->defaulted),
                                GF_ACTION_DEFAULT, figures->by_defaults},
        [GF_GROUND_IDLE_CORES] = {facts->can_share && !facts->shares_cores &&
                                      gf_advice_is_worth_sharing(figures, figures->recoverable),
                                  GF_ACTION_SHARE_CORES, figures->recoverable},
        [GF_GROUND_CPU_JOBS_TAKE_CORES] = {facts->can_restrict && is_keeping_safe(figures, facts) &&
                                               reaches(figures->by_no_gpu_cpus, MOST, stranded),
                                           GF_ACTION_RESTRICTED_CORES, figures->by_no_gpu_cpus},
        [GF_GROUND_CPU_JOBS] = {facts->can_reserve && is_keeping_safe(figures, facts) &&
                                    reaches(figures->by_no_gpu, MOST, stranded),
                                GF_ACTION_RESERVE, figures->by_no_gpu},
        [GF_GROUND_WARNINGS_IGNORED] = {may_reject(facts) &&
                                            reaches(figures->by_lone, HALF, stranded) &&
                                            counts(figures->lone_wasteful, NEARLY_ALL,
                                                   figures->lone),
                                        GF_ACTION_REJECT, figures->by_lone},
        [GF_GROUND_LONE_JOBS] = {facts->response == GF_RESPONSE_ALLOW &&
                                     reaches(figures->by_lone, SOME, stranded) &&
                                     !counts(figures->lone_needy, MOST, figures->lone),
                                 GF_ACTION_WARN, figures->by_lone},
        [GF_GROUND_NO_CURE] = {TRUE, GF_ACTION_NOTHING, stranded},
    };
    GfGround ground = 0;
    while (!rows[ground].holds)
        ground++;
    return (GfChoice){ground, rows[ground].action, rows[ground].at_stake};
}
