#include "model/gres.h"
#include "base/base.h"
#include "base/numbers.h"
#include "unit.h"

static void test_spellings(void)
{
    static const char *const cases[][2] = {
        {"gpu", "gpu:1"},
        {"gpu:a100", "gpu:a100:1"},
        {"gpu:1g.10gb:7(S:0-1),mps:1K", "gpu:1g.10gb:7,mps:1024"},
        {"gres:gpu:2,gres/shard=3", "gpu:2,shard:3"},
        {"gpu:(null):2(IDX:0,3)", "gpu:2"},
        {"gpu(IDX:0-2)", "gpu:3"},
        {"gpu(CNT:4)", "gpu:4"},
        {"(null)", ""},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(GPtrArray) items = gf_gres_parse(cases[i][0], NULL);
        g_autofree char *written = gf_gres_format(items);
        g_assert_cmpstr(written, ==, cases[i][1]);
    }
}

static void assert_indexes(const char *text, gboolean shared, const char *expected)
{
    g_autoptr(GPtrArray) items = gf_gres_items(text);
    g_autoptr(GArray) indexes = gf_gres_gpu_indexes(items, shared);
    g_autofree char *list = indexes ? gf_numbers_summarize(indexes, 10) : NULL;
    g_assert_cmpstr(list, ==, expected);
}

static void test_indexes(void)
{
    assert_indexes("gpu:a:1(IDX:3),gpu:b:2(IDX:0-1),shard:0", FALSE, "0, 1, 3");
    assert_indexes("gpu:0(IDX:N/A),shard:3(0/4,2/4,-/4,1/4)", TRUE, "1, 3");
    assert_indexes("shard:a:1(1/4,0/4,0/4),shard:b:1(0/4,0/4,1/4)", TRUE, "0, 2");
    assert_indexes("gpu:2", FALSE, NULL);
}

static void assert_shards(const char *text, gint64 idx, gint64 held, gint64 total)
{
    g_autoptr(GPtrArray) items = gf_gres_items(text);
    gint64 found = GF_UNKNOWN;
    g_assert_cmpint(gf_gres_count_shards_of(items, idx, &found), ==, held);
    g_assert_cmpint(found, ==, total);
}

static void test_shards_of_a_job(void)
{
    assert_shards("shard:3(0/4,2/8,-/4,1/4)", 1, 2, 8);
    assert_shards("shard:3(0/4,2/8,-/4,1/4)", 3, 1, 4);
    assert_shards("shard:3(0/4,2/8,-/4,1/4)", 2, GF_UNKNOWN, GF_UNKNOWN);
    assert_shards("shard:a:2(IDX:1)", 1, 2, GF_UNKNOWN);
    assert_shards("shard:3(IDX:0-1)", 1, GF_UNKNOWN, GF_UNKNOWN);
    assert_shards("mps:50(IDX:1),gpu:1(IDX:1)", 1, GF_UNKNOWN, GF_UNKNOWN);
}

static void test_shards_of_a_node(void)
{
    g_autoptr(GPtrArray) mixed = gf_gres_items("shard:a:1(0/4,1/4),shard:b:3(0/4,3/4)");
    g_assert_cmpint(gf_gres_count_gpus_in_parts(mixed), ==, 2);
    g_assert_null(gf_gres_find_gpus_in_parts(mixed));

    g_autoptr(GPtrArray) alike = gf_gres_items("gpu:a:0(IDX:N/A),shard:a:3(0/4,3/4)");
    g_autoptr(GArray) indexes = gf_gres_find_gpus_in_parts(alike);
    g_assert_cmpuint(indexes->len, ==, 1);
    g_assert_cmpint(gf_numbers_at(indexes, 0), ==, 1);

    g_autoptr(GPtrArray) bare = gf_gres_items("shard:3");
    g_assert_cmpint(gf_gres_count_gpus_in_parts(bare), ==, GF_UNKNOWN);
}

static void test_tres(void)
{
    static const char *const cases[][2] = {
        {"cpu=4,mem=1.50G,gres/gpu=2", "gpu:2"},
        {"gres/gpu:a100=2,gres/gpu=2,gres/shard=1", "gpu:2,shard:1"},
        {"gres/gpu:a100=2,gres/gpu:t4=1", "gpu:a100:2,gpu:t4:1"},
        {"cpu=4", NULL},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autofree char *gres = gf_tres_to_gres(cases[i][0]);
        g_assert_cmpstr(gres, ==, cases[i][1]);
    }
    g_assert_cmpint(gf_tres_memory(cases[0][0]), ==, 1536);
}

static void test_counts_never_overflow(void)
{
    static const char *const pieces[] = {
        "gpu:", "gpu", ",", "(", ")", "IDX:", "99999999999", "P", "1", "-", "/", "CNT:"};
    for (int round = 0; round < ROUNDS; round++) {
        g_autofree char *text = random_text(pieces, G_N_ELEMENTS(pieces), 12);
        g_assert_cmpint(gf_gres_count_in(text, "gpu"), >=, 0);
    }
}

void add_gres_tests(void)
{
    g_test_add_func("/gres/spellings", test_spellings);
    g_test_add_func("/gres/indexes", test_indexes);
    g_test_add_func("/gres/shards-of-a-node", test_shards_of_a_node);
    g_test_add_func("/gres/shards-of-a-job", test_shards_of_a_job);
    g_test_add_func("/gres/tres", test_tres);
    g_test_add_func("/gres/counts-never-overflow", test_counts_never_overflow);
}
