/* The parsers of single values. */
#include "base/numbers.h"
#include "base/text.h"
#include "fuzz.h"
#include "host/cgroup.h"
#include "model/gres.h"
#include "model/hostlist.h"
#include "model/release.h"
#include "programs/spank/renumber.h"

#include <string.h>

void fuzz_hostlist(const GString *input)
{
    GfHostlistSize size;
    g_autoptr(GPtrArray) names = gf_hostlist_expand(input->str, NULL);
    g_assert_cmpint(gf_hostlist_measure(input->str, &size, NULL), ==, names != NULL);
    if (!names)
        return;
    g_assert_cmpuint(names->len, ==, size.names);

    g_autofree char *folded = gf_hostlist_fold(names);
    g_autoptr(GPtrArray) again = gf_hostlist_names(folded);
    g_autofree char *before = gf_strings_join(names, ","), *after = gf_strings_join(again, ",");
    g_assert_cmpstr(after, ==, before);
    g_free(gf_hostlist_fold_sorted(names));
}

static void read_as_gres(const char *text)
{
    g_autoptr(GPtrArray) items = gf_gres_items(text);
    g_assert_cmpint(gf_gres_count(items, "gpu"), >=, 0);
    g_assert_cmpint(gf_gres_count_shared(items), >=, 0);
    g_free(gf_gres_format(items));
    for (gboolean shared = FALSE; shared <= TRUE; shared++) {
        g_autoptr(GArray) indexes = gf_gres_gpu_indexes(items, shared);
        g_assert_true(!indexes || indexes->len <= GF_NUMBERS_LIMIT);
    }
}

void fuzz_values(const GString *input)
{
    const char *text = input->str;
    g_autofree char *from_tres = gf_tres_to_gres(text);
    read_as_gres(text);
    read_as_gres(from_tres);
    g_assert_cmpint(gf_gres_parse_count(text), >=, GF_UNKNOWN);
    g_assert_cmpint(gf_tres_memory(text), >=, GF_UNKNOWN);
    g_assert_cmpint(gf_memory_parse(text), >=, GF_UNKNOWN);
    g_assert_cmpint(gf_text_number(text), >=, GF_UNKNOWN);
    g_free(gf_release_series(gf_release_parse(text)));

    g_autoptr(GArray) numbers = gf_numbers_parse(text);
    if (numbers)
        g_free(gf_numbers_summarize(numbers, 3));

    char renumbered[8];
    if (gf_renumber(&(struct gf_visible){3, {2, 5, 11}}, text, renumbered, sizeof renumbered))
        g_assert_cmpuint(strspn(renumbered, "012,"), ==, strlen(renumbered));
}

void fuzz_text(const GString *input)
{
    g_autofree char *printable = gf_text_printable(input->str);
    g_assert_true(g_utf8_validate(printable, -1, NULL));
    for (const char *at = printable; *at; at = g_utf8_next_char(at))
        g_assert_false(g_unichar_iscntrl(g_utf8_get_char(at)));

    g_autoptr(json_t) json = gf_json_text(input->str);
    g_assert_true(json_is_string(json));
    g_autoptr(GString) wrapped = g_string_new(NULL);
    gf_text_append_wrapped(wrapped, input->str, "  ", 20);
    g_free(gf_text_clip(input->str));

    g_autoptr(GPtrArray) words = gf_text_words(input->str, " ");
    g_ptr_array_sort(words, gf_text_compare_naturally);
    g_assert_cmpint(gf_text_nearest("nvidia10", words) != NULL, ==, words->len > 0);
}

void fuzz_cgroup(const GString *input)
{
    g_autoptr(GfProcess) process = gf_record_new(&gf_process_type);
    g_free(gf_cgroup_classify(input->str, NULL, process));
    g_free(gf_process_whereabouts(process));
    g_free(gf_cgroup_find(input->str, "devices"));
    g_free(gf_cgroup_find_job(input->str, TRUE));
    g_free(gf_cgroup_find_job(input->str, FALSE));
}
