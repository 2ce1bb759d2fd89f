#include "programs/gpufence/progress.h"

#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

#define BAR "##############################"
#define WIDTH ((int)sizeof BAR - 1)
#define ERASE_LINE "\r\033[K"

static gint64 drawn_at;

void gf_progress(const char *what, gint64 done, gint64 total)
{
    gint64 now = g_get_monotonic_time();
    if (now - drawn_at < G_USEC_PER_SEC / 10 || !isatty(STDERR_FILENO) ||
        g_strcmp0(g_getenv("TERM"), "dumb") == 0)
        return;
    drawn_at = now;
    if (total > 0)
        (void)fprintf(stderr, ERASE_LINE "%s [%-*.*s] %3d%%", what, WIDTH,
                      (int)(MIN(done, total) * WIDTH / total), BAR,
                      (int)(MIN(done, total) * 100 / total));
    else
        (void)fprintf(stderr, ERASE_LINE "%s: %" PRId64, what, done);
}

void gf_progress_end(void)
{
    if (drawn_at)
        (void)fputs(ERASE_LINE, stderr);
    drawn_at = 0;
}
