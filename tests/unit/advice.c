#include "policy/advice-choice.h"
#include "unit.h"

/* A partition in which as much GPU time was stranded as was in use. */
#define BUSY .in_use = 1000, .stranded = 1000, .jobs = 200, .gpu_jobs = 100
#define LONE .by_lone = 900, .lone = 20
#define CPU_JOBS .by_no_gpu = 900, .by_no_gpu_cpus = 900
#define DEFAULTS .by_defaults = 900, .defaulted = 100
#define STOCK .response = GF_RESPONSE_ALLOW
#define WARNS .response = GF_RESPONSE_WARN
#define SHARED .shares_cores = TRUE, .grace = 60, WARNS
#define KEEPS .can_restrict = TRUE, .can_reserve = TRUE
#define ROW(ground, action, at_stake)                                                              \
    {                                                                                              \
        GF_GROUND_##ground, GF_ACTION_##action, at_stake                                           \
    }
#define NO_CURE ROW(NO_CURE, NOTHING, 1000)

// clang-format off
static const struct {
    const char *name;
    GfPartitionFigures figures;
    GfPartitionFacts facts;
    GfChoice choice;
} rows[] = {
    {"empty", {0}, {STOCK, .can_share = TRUE, .can_default = TRUE, KEEPS}, ROW(LITTLE_STRANDED, NOTHING, 0)},
    {"little", {.in_use = 1000, .stranded = 19, .recoverable = 19, .by_lone = 19}, {STOCK, .can_share = TRUE},
     ROW(LITTLE_STRANDED, NOTHING, 19)},
    {"too-little-to-share", {.in_use = 1000, .stranded = 49, .recoverable = 49, .by_lone = 49}, {STOCK, .can_share = TRUE},
     ROW(LONE_JOBS, WARN, 49)},

    {"defaults", {BUSY, DEFAULTS, .recoverable = 900}, {STOCK, .can_default = TRUE, .can_share = TRUE}, ROW(DEFAULTS, DEFAULT, 900)},
    {"defaults-are-needed", {BUSY, DEFAULTS, .need_defaults = 5}, {STOCK, .can_default = TRUE}, NO_CURE},
    {"defaults-are-small", {BUSY, DEFAULTS}, {STOCK}, NO_CURE},

    {"idle-cores", {BUSY, LONE, .recoverable = 250}, {STOCK, .can_share = TRUE}, ROW(IDLE_CORES, SHARE_CORES, 250)},
    {"few-idle-cores", {BUSY, .recoverable = 249}, {STOCK, .can_share = TRUE}, NO_CURE},
    {"use-unknown", {BUSY, LONE, .unmeasured = 1000}, {STOCK, .can_share = TRUE}, ROW(LONE_JOBS, WARN, 900)},
    {"use-unknown-warned", {BUSY, LONE, .unmeasured = 1000}, {WARNS, .can_share = TRUE}, NO_CURE},
    {"sharing-harms", {BUSY, LONE, .recoverable = 900, .lone_wasteful = 20}, {STOCK}, ROW(LONE_JOBS, WARN, 900)},
    {"shared-already", {BUSY, .recoverable = 900}, {SHARED, .can_share = TRUE}, NO_CURE},
    {"cores-are-used", {BUSY, LONE, .lone_needy = 20, .over_shares = 40}, {STOCK, .can_share = TRUE, KEEPS}, NO_CURE},
    {"cores-are-used-warned", {BUSY, LONE, .lone_needy = 20}, {WARNS, .can_share = TRUE, KEEPS}, NO_CURE},

    {"cpu-jobs", {BUSY, CPU_JOBS}, {STOCK, KEEPS}, ROW(CPU_JOBS_TAKE_CORES, RESTRICTED_CORES, 900)},
    {"cpu-jobs-old-slurm", {BUSY, CPU_JOBS}, {STOCK, .can_reserve = TRUE}, ROW(CPU_JOBS, RESERVE, 900)},
    {"cpu-jobs-take-memory", {BUSY, .by_no_gpu = 900}, {STOCK, KEEPS}, ROW(CPU_JOBS, RESERVE, 900)},
    {"cpu-jobs-too-large", {BUSY, CPU_JOBS, .past_spare = 1}, {STOCK, KEEPS}, NO_CURE},
    {"gpu-jobs-would-wait", {BUSY, CPU_JOBS, .over_shares = 5}, {STOCK, KEEPS}, NO_CURE},
    {"reserved-already", {BUSY, CPU_JOBS}, {.response = GF_RESPONSE_RESERVE, KEEPS}, NO_CURE},
    {"cpu-jobs-shared", {BUSY, CPU_JOBS}, {SHARED, KEEPS}, NO_CURE},

    {"warnings-ignored", {BUSY, LONE, .lone_wasteful = 19}, {WARNS}, ROW(WARNINGS_IGNORED, REJECT, 900)},
    {"some-need-it", {BUSY, LONE, .lone_wasteful = 18, .lone_needy = 2}, {WARNS}, NO_CURE},
    {"not-strict", {BUSY, LONE, .lone_wasteful = 20}, {.response = GF_RESPONSE_REJECT}, ROW(WARNINGS_IGNORED, REJECT, 900)},
    {"rejected-already", {BUSY, LONE, .lone_wasteful = 20}, {.response = GF_RESPONSE_REJECT, .is_strict = TRUE}, NO_CURE},

    {"sharing-wins", {BUSY, .sharing = {.added = 400, .slowed_away = 299}}, {SHARED}, NO_CURE},
    {"sharing-wins-little", {BUSY, .sharing = {.added = 400, .slowed_away = 300, .cut_short = 9, .grace = 120}}, {SHARED},
     ROW(SHARING_WINS_LITTLE, UNSHARE_CORES, 300)},
    {"sharing-unmeasured", {BUSY, .sharing = {.added = 400, .unmeasured = 300, .slowed_away = 100}}, {SHARED}, NO_CURE},
    {"sharing-hardly-matters", {BUSY, .sharing = {.added = 10, .slowed_away = 10}}, {SHARED}, NO_CURE},
    {"unshared-already", {BUSY, .sharing = {.added = 400, .slowed_away = 400}}, {WARNS}, NO_CURE},
    {"grace-too-short", {BUSY, .sharing = {.cut_short = 2, .in_cut_short = 30, .grace = 120}}, {SHARED},
     ROW(GRACE_TOO_SHORT, SHARE_CORES, 30)},
    {"grace-raised-already", {BUSY, .sharing = {.cut_short = 2, .grace = 60}}, {SHARED}, NO_CURE},
    {"one-job-cut-short", {BUSY, .sharing = {.cut_short = 1, .grace = 120}}, {SHARED}, NO_CURE},
    {"no-grace-is-enough", {BUSY, .sharing = {.cut_short = 2, .in_cut_short = 30, .grace = 70000}}, {SHARED},
     ROW(SHARING_KILLS, UNSHARE_CORES, 30)},
};
// clang-format on

static void test_table(void)
{
    guint seen = 0;
    for (size_t i = 0; i < G_N_ELEMENTS(rows); i++) {
        GfChoice choice = gf_advice_choose(&rows[i].figures, &rows[i].facts);
        g_test_message("%s", rows[i].name);
        g_assert_cmpint(choice.ground, ==, rows[i].choice.ground);
        g_assert_cmpint(choice.action, ==, rows[i].choice.action);
        g_assert_cmpfloat(choice.at_stake, ==, rows[i].choice.at_stake);
        seen |= 1U << choice.ground;
    }
    g_assert_cmpuint(seen, ==, (1U << GF_GROUND_COUNT) - 1);
}

void add_advice_tests(void)
{
    g_test_add_func("/advice/table", test_table);
}
