#include "conf/slurmd-line.h"

#include "base/text.h"
#include "host/file.h"

#include <getopt.h>
#include <string.h>

#define MAX_COMMAND_LINE 65536

/* Of `slurmd --conf "Feature=a Gres=gpu:8"`. */
static char *find_gres(const char *conf)
{
    g_autoptr(GPtrArray) pairs = gf_text_words(conf, " \t");
    GF_FOREACH (const char, pair, pairs)
        if (g_ascii_strncasecmp(pair, "Gres=", strlen("Gres=")) == 0)
            return g_strdup(pair + strlen("Gres="));
    return NULL;
}

GfSlurmdLine gf_slurmd_line_read(const char *root, gint64 pid)
{
    gsize length = 0;
    g_autofree char *path = gf_root_path(root, "/proc/%" PRId64 "/cmdline", pid);
    g_autofree char *text = gf_file_read_start(path, MAX_COMMAND_LINE, &length, NULL);
    g_autoptr(GPtrArray) words = g_ptr_array_new();
    for (gsize at = 0; at < length; at += strlen(text + at) + 1)
        g_ptr_array_add(words, text + at);

    static const struct option long_options[] = {{"conf", required_argument, NULL, 'Z' + 1}, {0}};
    GfSlurmdLine line = {0};
    int option;
    opterr = optind = 0;
    while (words->len > 0 && (option = getopt_long((int)words->len, (char **)words->pdata,
                                                   "d:f:F::L:n:N:Z", long_options, NULL)) != -1) {
        if (option == 'N')
            gf_replace(&line.node, g_strdup(optarg));
        else if (option == long_options[0].val)
            gf_replace(&line.gres, find_gres(optarg));
        line.is_dynamic |= option == 'Z';
    }
    return line;
}

void gf_slurmd_line_clear(GfSlurmdLine *line)
{
    g_free(line->node);
    g_free(line->gres);
}
