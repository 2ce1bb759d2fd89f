#include "model/hostlist.h"
#include "base/base.h"
#include "unit.h"

static void test_expand(void)
{
    static const char *const cases[][2] = {
        {"n1", "n1"},
        {"n[8-11]", "n8 n9 n10 n11"},
        {"n[08-10,7]", "n08 n09 n10 n7"},
        {"r[1-2]n[1-2]", "r1n1 r1n2 r2n1 r2n2"},
        {"n[1-2]-ib, viz,,", "n1-ib n2-ib viz"},
        {"", ""},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(GPtrArray) names = gf_hostlist_expand(cases[i][0], NULL);
        g_autofree char *joined = gf_strings_join(names, " ");
        g_assert_cmpstr(joined, ==, cases[i][1]);
    }
}

static void test_limit(void)
{
    GfHostlistSize size;
    g_assert_true(gf_hostlist_measure("a[1-1024]b[1-1024]", &size, NULL));
    g_assert_cmpuint(size.names, ==, GF_HOSTLIST_MAX_NAMES);
    g_assert_false(gf_hostlist_measure("a[1-1024]b[1-1024],c", &size, NULL));
    g_assert_false(gf_hostlist_measure("a[0-18446744073709551615]", &size, NULL));
}

static void test_fold_then_expand(void)
{
    static const char *const stems[] = {"n", "gpu-", "r1n", ""};
    for (int round = 0; round < ROUNDS; round++) {
        g_autoptr(GPtrArray) names = gf_strings_new();
        for (int runs = g_test_rand_int_range(0, 6); runs > 0; runs--) {
            const char *stem = PICK(stems);
            int width = g_test_rand_int_range(1, 4), first = g_test_rand_int_range(0, 105);
            for (int count = g_test_rand_int_range(1, 12); count > 0; count--)
                g_ptr_array_add(names, g_strdup_printf("%s%0*d", stem, width, first++));
        }
        g_autofree char *list = gf_hostlist_fold(names);
        g_autoptr(GPtrArray) expanded = gf_hostlist_names(list);
        g_autofree char *before = gf_strings_join(names, " ");
        g_autofree char *after = gf_strings_join(expanded, " ");
        g_assert_cmpstr(after, ==, before);
    }
}

static void test_measure_agrees_with_expand(void)
{
    static const char *const pieces[] = {"n", "[", "]", "1", "02", "-", ",", "[1-3]", " "};
    for (int round = 0; round < ROUNDS; round++) {
        g_autofree char *list = random_text(pieces, G_N_ELEMENTS(pieces), 8);
        GfHostlistSize size;
        g_autoptr(GPtrArray) names = gf_hostlist_names(list);
        g_assert_cmpuint(names->len, ==, gf_hostlist_measure(list, &size, NULL) ? size.names : 0);
    }
}

void add_hostlist_tests(void)
{
    g_test_add_func("/hostlist/expand", test_expand);
    g_test_add_func("/hostlist/limit", test_limit);
    g_test_add_func("/hostlist/fold-then-expand", test_fold_then_expand);
    g_test_add_func("/hostlist/measure-agrees-with-expand", test_measure_agrees_with_expand);
}
