/* sacct's output in each form, through the replay and its reports. */
#include "slurm/sacct/sacct.h"
#include "base/moment.h"
#include "conf/slurm/conf-reader.h"
#include "fuzz.h"
#include "history/replay.h"
#include "policy/advice.h"
#include "report/losses.h"
#include "report/page/page.h"

#include <string.h>

static void ignore_progress(G_GNUC_UNUSED const char *what, G_GNUC_UNUSED gint64 done,
                            G_GNUC_UNUSED gint64 total)
{
}

static void report(const GfLosses *losses)
{
    g_autoptr(GString) out = g_string_new(NULL);
    gf_losses_text(out, losses, FALSE);
    gf_losses_list(out, losses, 0, losses->notable->len);
    gf_page_chart(out, losses);
    g_assert_null(strchr(out->str, '\033'));
    g_autoptr(json_t) json = gf_losses_json(losses);
    g_assert_nonnull(json);
}

void fuzz_sacct(const GString *input)
{
    gf_span_of_time_parse(input->str);
    g_autoptr(GPtrArray) snapshots = g_ptr_array_new(), others = g_ptr_array_new();
    g_ptr_array_add(snapshots, fuzz_cluster());
    g_autofree char *path = fuzz_put_bytes("sacct", input);
    g_autoptr(GPtrArray) files = gf_sacct_find_files((char *[]){path, NULL}, others);
    g_autoptr(GfHistory) history = gf_history_of_nodes(snapshots);
    history->wants_use = TRUE;
    if (files->len == 0 ||
        !gf_sacct_read_file(history, files->pdata[0], GF_SACCT_COLUMNS, ignore_progress, NULL) ||
        history->first >= history->last)
        return;
    /* Longer spans are only slower. */
    gint64 since = MAX(history->first, history->last - 60 * GF_DAY), until = history->last;
    GfLosses *losses = gf_replay(g_steal_pointer(&history), fuzz_cluster()->settings, since, until);
    losses->advice = gf_advice_make(losses, fuzz_cluster());
    report(losses);
    gf_losses_free(losses);
}
