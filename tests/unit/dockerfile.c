#include "docker/builder/dockerfile.h"
#include "unit.h"

static char *bracket(const char *name, G_GNUC_UNUSED gpointer data, G_GNUC_UNUSED GError **error)
{
    return g_strdup_printf("<%s>", name);
}

static char *localize(const char *text, const char *target, GError **error)
{
    g_autoptr(json_t) given = json_pack("{s:s, s:s}", "GIVEN", "12.4", "UNDECLARED", "no");
    g_autoptr(json_t) known = json_pack("{s:s}", "TARGETARCH", "amd64");
    return gf_dockerfile_localize(text, target, given, known, bracket, NULL, error);
}

static void test_finds_images(void)
{
    static const char *const cases[][2] = {
        {"\xef\xbb\xbf# FROM no\r\n from --platform=x a:1 as b\r\n",
         "# FROM no\r\n from --platform=x <a:1> as b\r\n"},
        {"ARG GIVEN=1 OS=\"u 2\"\nARG B=c:${GIVEN}-$TARGETARCH$UNDECLARED\nFROM "
         "$B${OS:+-os}${N:-.${N-z}}",
         "ARG GIVEN=1 OS=\"u 2\"\nARG B=c:${GIVEN}-$TARGETARCH$UNDECLARED\nFROM "
         "<c:12.4-amd64-os.z>"},
        {"FROM node AS Node\nFROM node\nCOPY --from=0 a b\nCOPY --link --from=go a --from=no",
         "FROM <node> AS Node\nFROM node\nCOPY --from=0 a b\nCOPY --link --from=<go> a --from=no"},
        {"FROM scratch\nRUN --mount=type=bind,from=tool,target=/t \\\n# why\n\n from x",
         "FROM scratch\nRUN --mount=type=bind,from=<tool>,target=/t \\\n# why\n\n from x"},
        {
            "FROM a\nRUN python <<-'END'\nfrom b import c\n\tEND\nRUN echo \"x <<y\"\nCOPY "
            "--from=d . .",
            "FROM <a>\nRUN python <<-'END'\nfrom b import c\n\tEND\nRUN echo \"x <<y\"\nCOPY "
            "--from=<d> . .",
        },
        {"# escape=`\nFROM `\n a\nRUN dir c:\\\nCOPY --from=b . .",
         "# escape=`\nFROM `\n <a>\nRUN dir c:\\\nCOPY --from=<b> . ."},
        {"FROM arm AS base-arm64\nFROM x86 AS base-amd64\nFROM base-${TARGETARCH}",
         "FROM arm AS base-arm64\nFROM <x86> AS base-amd64\nFROM base-amd64"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autofree char *local = localize(cases[i][0], NULL, NULL);
        g_assert_cmpstr(local, ==, cases[i][1]);
    }
}

static void test_stops_at_target(void)
{
    g_autofree char *local = localize("FROM a AS first\nFROM b\n", "first", NULL);
    g_assert_cmpstr(local, ==, "FROM <a> AS first\nFROM b\n");
    g_assert_null(localize("FROM a AS first\n", "second", NULL));
}

static void test_takes_any_text(void)
{
    static const char *const pieces[] = {"FROM ", "ARG ", "COPY --from=", "RUN ", " AS ", "a", "=",
                                         "\n",    "\\",   "\r",           "\"",   "'",    "$", "${",
                                         "}",     ":-",   "<<",           "#",    "\xff", " "};
    for (int round = 0; round < ROUNDS; round++) {
        g_autofree char *text = random_text(pieces, G_N_ELEMENTS(pieces), 30);
        g_autoptr(GError) error = NULL;
        g_autofree char *local = localize(text, NULL, &error);
        g_assert_true(!local != !error);
    }
}

void add_dockerfile_tests(void)
{
    g_test_add_func("/dockerfile/finds-images", test_finds_images);
    g_test_add_func("/dockerfile/stops-at-target", test_stops_at_target);
    g_test_add_func("/dockerfile/takes-any-text", test_takes_any_text);
}
