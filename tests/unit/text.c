#include "base/text.h"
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

void add_text_tests(void)
{
    g_test_add_func("/text/printable-has-no-controls", test_printable_has_no_controls);
    g_test_add_func("/text/printable-keeps-letters", test_printable_keeps_letters);
}
