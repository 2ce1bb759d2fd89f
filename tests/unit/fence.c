#include "abi/fence.h"
#include "abi/places.h"
#include "ledger/types/entry.h"
#include "ledger/types/step.h"
#include "model/cluster.h"
#include "model/gres.h"
#include "programs/spank/renumber.h"
#include "unit.h"

#define GPUS 6

/* A node whose GPUs are in CUDA's order, and a job on it. */
typedef struct {
    GfGpuList *gpu_list;
    GPtrArray *own;
    gboolean confined;
} Node;

static Node random_node(void)
{
    Node node = {gf_record_new(&gf_gpu_list_type), g_ptr_array_new(), g_test_rand_bit()};
    gint64 next_idx = 0;
    for (int i = 0; i < GPUS; i++) {
        GfCard *card = gf_record_append(node.gpu_list->cards, &gf_card_type);
        card->gpu = gf_record_new(&gf_gpu_type);
        card->gpu->device = g_strdup_printf("/dev/nvidia%d", i);
        card->managed = g_test_rand_int_range(0, 4) > 0;
        card->idx = card->managed ? next_idx++ : GF_UNKNOWN;
        if (card->managed && g_test_rand_bit())
            g_ptr_array_add(node.own, card);
    }
    return node;
}

/* The GPU that CUDA takes a number for, or NULL. */
static const GfCard *cuda_picks(const Node *node, gboolean fenced, gint64 number)
{
    GF_FOREACH (const GfCard, card, node->gpu_list->cards) {
        gboolean is_own = g_ptr_array_find(node->own, card, NULL);
        if ((is_own || (!fenced && !(node->confined && card->managed))) && number-- == 0)
            return card;
    }
    return NULL;
}

static void test_numbers_hold_only_if_cuda_picks_the_same(void)
{
    guint held = 0;
    for (int round = 0; round < ROUNDS; round++) {
        Node node = random_node();
        gboolean same = TRUE;
        GF_FOREACH (const GfCard, card, node.own) {
            gint64 exported = node.confined ? card_index : card->idx;
            same &= cuda_picks(&node, TRUE, exported) == card &&
                    cuda_picks(&node, FALSE, exported) == card;
        }
        g_assert_cmpint(gf_gpu_list_numbers_hold(node.gpu_list, node.own, node.confined), ==, same);
        held += same && node.own->len > 0;
        g_ptr_array_unref(node.own);
        gf_gpu_list_free(node.gpu_list);
    }
    g_assert_cmpuint(held, >, ROUNDS / 20);
}

static void test_renumbers_only_lists_of_own_gpus(void)
{
    static const struct gf_visible visible = {3, {7, 5, 12}};
    static const char *const cases[][2] = {
        {"5,7,12", "1,0,2"}, {"12", "2"},  {"5,6", NULL}, {"", NULL},         {"5,", NULL},
        {"-5", NULL},        {"5x", NULL}, {"0", NULL},   {"MIG-4f2a", NULL}, {"5,5,5,5,5", NULL},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        char out[8];
        g_assert_cmpstr(gf_renumber(&visible, cases[i][0], out, sizeof out) ? out : NULL, ==,
                        cases[i][1]);
    }
}

/* In a row, a fact that makes no difference. */
#define ANY (-1)

/* Each of the 144 states of a job matches one row. */
static void test_each_state_gives_a_step_what_its_row_says(void)
{
    enum {
        FOLLOWS = GF_STANDING_FOLLOWS_MODE,
        FENCED = GF_STANDING_FENCED,
        UNFENCED = GF_STANDING_UNFENCED,
        LEFT = GF_STEP_LEFT_TO_SLURM,
        KEEPS = GF_STEP_KEEPS_NUMBERS,
        RENUMBERED = GF_STEP_RENUMBERED,
        FACTS = 6,
        STATES = 3 * 3 * 2 * 2 * 2 * 2,
    };
    // clang-format off
    static const int rows[][FACTS + 2] = {
        /* standing  mode             up   confined  hold  unfenced task  standing  treatment */
        {UNFENCED,   ANY,             ANY, ANY,      ANY,  ANY,           UNFENCED, KEEPS},
        {FENCED,     ANY,             0,   ANY,      ANY,  ANY,           FENCED,   LEFT},
        {FENCED,     ANY,             1,   0,        ANY,  ANY,           FENCED,   RENUMBERED},
        {FENCED,     ANY,             1,   1,        ANY,  ANY,           FENCED,   KEEPS},
        {FOLLOWS,    ANY,             ANY, ANY,      1,    ANY,           FOLLOWS,  KEEPS},
        {FOLLOWS,    GF_MODE_OFF,     ANY, ANY,      0,    ANY,           UNFENCED, KEEPS},
        {FOLLOWS,    GF_MODE_AUDIT,   ANY, ANY,      0,    ANY,           UNFENCED, KEEPS},
        {FOLLOWS,    GF_MODE_ENFORCE, 0,   ANY,      0,    ANY,           UNFENCED, KEEPS},
        {FOLLOWS,    GF_MODE_ENFORCE, 1,   ANY,      0,    1,             UNFENCED, KEEPS},
        {FOLLOWS,    GF_MODE_ENFORCE, 1,   0,        0,    0,             FENCED,   RENUMBERED},
        {FOLLOWS,    GF_MODE_ENFORCE, 1,   1,        0,    0,             FENCED,   KEEPS},
    };
    // clang-format on
    for (int state = 0; state < STATES; state++) {
        const int facts[FACTS] = {state / 48,    state / 16 % 3, state / 8 % 2,
                                  state / 4 % 2, state / 2 % 2,  state % 2};
        GfStepPlan plan = gf_step_plan((GfStepFacts){(GfStanding)facts[0], (GfMode)facts[1],
                                                     facts[2], facts[3], facts[4], facts[5]});
        int matches = 0;
        for (size_t row = 0; row < G_N_ELEMENTS(rows); row++) {
            int same = 0;
            while (same < FACTS && (rows[row][same] == ANY || rows[row][same] == facts[same]))
                same++;
            if (same < FACTS)
                continue;
            matches++;
            g_assert_cmpint(plan.standing, ==, rows[row][FACTS]);
            g_assert_cmpint(plan.treatment, ==, rows[row][FACTS + 1]);
        }
        g_assert_cmpint(matches, ==, 1);
    }
}

static gboolean intrudes(const char *gres, gint64 started, const char *other_gres)
{
    GfJob job = {.started = started}, other = {.started = 100};
    g_autoptr(GPtrArray) items = gf_gres_items(gres), other_items = gf_gres_items(other_gres);
    return gf_job_on_node_intrudes(&(GfJobOnNode){.job = &job, .gres = items},
                                   &(GfJobOnNode){.job = &other, .gres = other_items});
}

static void test_only_the_later_of_a_whole_and_a_part_intrudes(void)
{
    g_assert_true(intrudes("gpu:2(IDX:0-1)", 101, "shard:1(IDX:1)"));
    g_assert_true(intrudes("shard:1(0/4,1/4)", 101, "gpu:1(IDX:1)"));
    g_assert_true(intrudes("mps:10(IDX:1)", 101, "gpu:1(IDX:1)"));
    g_assert_true(intrudes("gpu:1(IDX:1)", 100, "shard:1(IDX:1)"));
    g_assert_false(intrudes("shard:1(IDX:1)", 100, "gpu:1(IDX:1)"));
    g_assert_false(intrudes("gpu:1(IDX:1)", 99, "shard:1(IDX:1)"));
    g_assert_false(intrudes("gpu:1(IDX:0)", 101, "shard:1(IDX:1)"));
    g_assert_false(intrudes("shard:1(IDX:1)", 101, "shard:2(IDX:1)"));
}

static void test_a_flood_is_bounded_and_counted(void)
{
    const GfEventLimits limits = {60, .per_user = 5, .total = 1000};
    static const char *const pieces[] = {"a", "b", "\xff", "\n"};
    g_autoptr(GPtrArray) events = g_ptr_array_new_with_free_func(gf_event_free);
    for (int round = 0; round < ROUNDS; round++) {
        g_autoptr(GfEvent) event = gf_event_new(GF_OUTCOME_DENIED);
        event->time = event->last = 1000 + (round >= ROUNDS / 2) * limits.window;
        event->uid = g_test_rand_int_range(0, 3);
        event->command = random_text(pieces, G_N_ELEMENTS(pieces), 4);
        gf_events_add(events, event, limits);
    }
    gint64 total = 0;
    GF_FOREACH (const GfEvent, event, events) {
        g_autofree char *line = gf_event_describe(event);
        g_assert_null(strchr(line, '\n'));
        total += event->count;
    }
    g_assert_cmpint(total, ==, ROUNDS);
    g_assert_cmpuint(events->len, ==, (guint64)(limits.per_user + 1) * 2 * 3);
}

/* Running nodes have these pinned. If this fails, the change needs a new GF_PINNED_MAPS. */
static void test_maps_keep_format_1(void)
{
    g_autofree char *layout = g_strdup_printf(
        "%s: config %zu %zu %zu, place %zu, grant %zu %zu %zu, sighting %zu %zu, tally %zu",
        GF_PINNED_MAPS, sizeof(struct gf_config), offsetof(struct gf_config, mode),
        offsetof(struct gf_config, majors), sizeof(struct gf_place), sizeof(struct gf_grant),
        offsetof(struct gf_grant, count), offsetof(struct gf_grant, devices),
        sizeof(struct gf_sighting), offsetof(struct gf_sighting, why), sizeof(struct gf_tally));
    g_assert_cmpstr(layout, ==,
                    "/sys/fs/bpf/gpufence/maps-1: "
                    "config 568 20 56, place 240, grant 1120 12 96, sighting 32 12, tally 24");
}

void add_fence_tests(void)
{
    g_test_add_func("/fence/numbers-hold", test_numbers_hold_only_if_cuda_picks_the_same);
    g_test_add_func("/fence/renumber", test_renumbers_only_lists_of_own_gpus);
    g_test_add_func("/fence/step-table", test_each_state_gives_a_step_what_its_row_says);
    g_test_add_func("/fence/intrudes", test_only_the_later_of_a_whole_and_a_part_intrudes);
    g_test_add_func("/fence/flood", test_a_flood_is_bounded_and_counted);
    g_test_add_func("/fence/maps-format", test_maps_keep_format_1);
}
