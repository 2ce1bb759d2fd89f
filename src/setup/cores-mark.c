#include "setup/cores-mark.h"

#include "base/text.h"

#include <string.h>

#define PREFIX "# gpufence setup --share-cores "
#define UNSET "unset"

static void mark_free(gpointer data)
{
    GfCoresMark *mark = data;
    g_free(mark->partition);
    g_free(mark->sharing);
    g_free(mark->grace);
    g_free(mark);
}

static char *read_value(const GMatchInfo *match, int group)
{
    g_autofree char *value = g_match_info_fetch(match, group);
    return g_str_equal(value, UNSET) ? NULL : g_steal_pointer(&value);
}

GPtrArray *gf_cores_marks_read(const GfSnapshot *snapshot)
{
    g_autoptr(GRegex) pattern = g_regex_new(
        "^\\s*" PREFIX "(\\S+): OverSubscribe was (\\S+), OverTimeLimit was (\\S+)\\s*$",
        G_REGEX_RAW, 0, NULL);
    GPtrArray *marks = g_ptr_array_new_with_free_func(mark_free);
    GF_FOREACH (const GfSource, source, snapshot->sources) {
        if (source->role != GF_ROLE_SLURM || !source->text || !strstr(source->text, PREFIX))
            continue;
        for (guint i = 1; i <= gf_source_line_count(source); i++) {
            g_autofree char *line = gf_span_text(gf_source_line(source, i));
            g_autoptr(GMatchInfo) match = NULL;
            if (!g_regex_match(pattern, line, 0, &match))
                continue;
            GfCoresMark *mark = g_new(GfCoresMark, 1);
            *mark = (GfCoresMark){gf_source_line(source, i), g_match_info_fetch(match, 1),
                                  read_value(match, 2), read_value(match, 3)};
            g_ptr_array_add(marks, mark);
        }
    }
    return marks;
}

const GfCoresMark *gf_cores_marks_find(const GPtrArray *marks, const char *partition)
{
    GF_FOREACH (const GfCoresMark, mark, marks)
        if (g_str_equal(mark->partition, partition))
            return mark;
    return NULL;
}

char *gf_cores_mark_print(const GfCoresMark *mark)
{
    const char *words[] = {mark->partition, mark->sharing ? mark->sharing : UNSET,
                           mark->grace ? mark->grace : UNSET};
    for (size_t i = 0; i < G_N_ELEMENTS(words); i++)
        if (!*words[i] || strpbrk(words[i], " \t\r\n\v\f\"#\\"))
            return NULL;
    return g_strdup_printf(PREFIX "%s: OverSubscribe was %s, OverTimeLimit was %s%s", words[0],
                           words[1], words[2], gf_source_newline(mark->line.source));
}
