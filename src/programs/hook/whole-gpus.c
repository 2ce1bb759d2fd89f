#include "programs/hook/whole-gpus.h"

#include "abi/places.h"
#include "base/numbers.h"
#include "model/gres.h"
#include "slurm/slurm-helper.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#define FOLDER GF_LEDGER_FOLDER "/" GF_BOOKING_FOLDER
#define PAUSE (20 * G_TIME_SPAN_MILLISECOND)
/* The hook that asks runs on its job's cores, where that job can starve it. */
#define PATIENCE G_TIME_SPAN_SECOND

/* The file has the time of the question in microseconds, a blank, and the node's GresUsed. */
static char *answer_path(const GfEntry *entry)
{
    return g_strdup_printf(FOLDER "/@%s.used", entry->node);
}

static char *read_answer(const GfEntry *entry, gint64 not_before)
{
    g_autofree char *path = answer_path(entry), *text = NULL;
    char *used;
    if (!g_file_get_contents(path, &text, NULL, NULL))
        return NULL;
    gint64 asked = g_ascii_strtoll(text, &used, 10);
    return asked >= not_before && asked <= g_get_real_time() ? g_strdup(g_strstrip(used)) : NULL;
}

/* The controller had made the allocation by this time. The entry's is rounded down. */
static gint64 allocated_by(const GfEntry *entry)
{
    return MIN((gf_entry_start_time(entry) + 1) * G_TIME_SPAN_MILLISECOND, g_get_real_time());
}

static gboolean answer_excludes(const char *used, const GfEntry *entry)
{
    g_autoptr(GPtrArray) items = gf_gres_parse(used, NULL);
    g_autoptr(GArray) whole = items ? gf_gres_gpu_indexes(items, FALSE) : NULL;
    GF_FOREACH (const GfCard, card, entry->cards)
        if (!whole || gf_numbers_contain(whole, card->idx))
            return FALSE;
    return TRUE;
}

gboolean gf_whole_gpus_exclude(const GfEntry *entry)
{
    g_autofree char *used = read_answer(entry, allocated_by(entry));
    return used && answer_excludes(used, entry);
}

/* The marker is there while a question is under way. One that is left behind is taken over. */
static gboolean claim_turn(const char *marker)
{
    GF_AUTOCLOSE int file = open(marker, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    struct stat status;
    if (file >= 0 || errno != EEXIST)
        return TRUE;
    if (stat(marker, &status) != 0)
        return FALSE;
    gint64 began = status.st_mtim.tv_sec * G_USEC_PER_SEC + status.st_mtim.tv_nsec / 1000;
    if (ABS(g_get_real_time() - began) < PATIENCE)
        return FALSE;
    (void)utimensat(AT_FDCWD, marker, NULL, 0);
    return TRUE;
}

static char *ask_controller(const GfEntry *entry, const char *marker, GError **error)
{
    gint64 asked = g_get_real_time();
    g_autoptr(GArray) no_jobs = gf_numbers_new();
    char *used = gf_slurm_helper_command("gres-used", no_jobs, error);
    if (used) {
        g_autofree char *path = answer_path(entry);
        g_autofree char *text = g_strdup_printf("%" PRId64 " %s", asked, g_strchomp(used));
        g_file_set_contents_full(path, text, -1, G_FILE_SET_CONTENTS_CONSISTENT, 0600, NULL);
    }
    (void)unlink(marker);
    return used;
}

gboolean gf_whole_gpus_ask(const GfEntry *entry, gboolean *excludes, GError **error)
{
    g_autofree char *marker = g_strdup_printf(FOLDER "/@%s.asking", entry->node), *used = NULL;
    gint64 not_before = allocated_by(entry);
    /* The question under way may be too old for this job, and then the next one serves it. */
    gint64 deadline = g_get_monotonic_time() + 2 * PATIENCE;
    (void)mkdir(FOLDER, 0700);
    while (!(used = read_answer(entry, not_before)) && !claim_turn(marker) &&
           g_get_monotonic_time() < deadline)
        g_usleep(PAUSE);
    if (!used)
        used = ask_controller(entry, marker, error);
    *excludes = used && answer_excludes(used, entry);
    return used != NULL;
}
