#include "base/text.h"
#include "base/packed.h"
#include "model/cluster.h"
#include "unit.h"

static void test_printable_has_no_controls(void)
{
    static const char *const pieces[] = {"a",       "\033[2J", "\n",   "\r",           "\x7f",
                                         "\xc2",    "\x9b",    "\xff", "\xe2\x80\x8b", "\xe2",
                                         "\xc3\xa9"};
    for (int round = 0; round < ROUNDS; round++) {
        g_autofree char *text = random_text(pieces, G_N_ELEMENTS(pieces), 10);
        g_autofree char *printable = gf_text_printable(text);
        g_assert_true(g_utf8_validate(printable, -1, NULL));
        for (const char *at = printable; *at; at = g_utf8_next_char(at))
            g_assert_true(g_unichar_isprint(g_utf8_get_char(at)));
    }
}

static void test_printable_keeps_letters(void)
{
    g_autofree char *printable = gf_text_printable("caf\xc3\xa9 au lait");
    g_assert_cmpstr(printable, ==, "caf\xc3\xa9 au lait");
}

static void test_packed_records_come_back_whole_or_not_at_all(void)
{
    g_autoptr(GfCluster) cluster = gf_record_new(&gf_cluster_type);
    GfJob *job = gf_record_append(cluster->jobs, &gf_job_type);
    job->id = G_MAXUINT32;
    job->uid = 0;
    job->user = g_strdup("12 caf\xc3\xa9 \n");
    job->qos = g_strdup("");
    job->state = GF_JOB_SUSPENDED;
    job->ask = gf_record_new(&gf_ask_type);
    g_ptr_array_add(job->ask->partitions, g_strdup("gpu"));

    g_autofree char *text = gf_record_pack(&gf_cluster_type, cluster);
    g_autoptr(GfCluster) copy = gf_record_unpack(&gf_cluster_type, text, NULL);
    g_autoptr(json_t) before = gf_record_to_json(&gf_cluster_type, cluster);
    g_autoptr(json_t) after = gf_record_to_json(&gf_cluster_type, copy);
    g_assert_true(json_equal(before, after));
    g_assert_null(gf_record_unpack(&gf_job_type, text, NULL));
    for (gsize length = 0; text[length]; length++) {
        g_autofree char *start = g_strndup(text, length);
        g_assert_null(gf_record_unpack(&gf_cluster_type, start, NULL));
    }
}

void add_text_tests(void)
{
    g_test_add_func("/text/packed-records", test_packed_records_come_back_whole_or_not_at_all);
    g_test_add_func("/text/printable-has-no-controls", test_printable_has_no_controls);
    g_test_add_func("/text/printable-keeps-letters", test_printable_keeps_letters);
}
