#include "collect/node-name.h"

#include "base/numbers.h"
#include "conf/hardware.h"
#include "conf/slurmd-line.h"
#include "host/file.h"
#include "host/host.h"
#include "ledger/ledger.h"

static char *ask_slurmd(const char *root)
{
    g_autoptr(GArray) pids = gf_host_list_slurmds(root);
    for (guint i = 0; i < pids->len; i++) {
        g_auto(GfSlurmdLine) line = gf_slurmd_line_read(root, gf_numbers_at(pids, i));
        if (line.node)
            return g_steal_pointer(&line.node);
        /* A dynamic node goes by its whole host name. */
        if (line.is_dynamic)
            return gf_hardware_hostname(root);
    }
    return NULL;
}

static char *ask_ledger(void)
{
    g_autoptr(GfLedger) ledger = gf_ledger_read(NULL);
    if (!ledger || ledger->gpu_lists->len != 1)
        return NULL;
    return g_strdup(((const GfGpuList *)ledger->gpu_lists->pdata[0])->node);
}

char *gf_node_name_find(const GfConfig *config, const char *root)
{
    g_autofree char *by_host = gf_hardware_node_by_host(config, root);
    if (gf_config_node(config, by_host) || g_strcmp0(by_host, g_getenv("SLURMD_NODENAME")) == 0)
        return g_steal_pointer(&by_host);
    char *given = ask_slurmd(root);
    if (!given && gf_root_is_live(root))
        given = ask_ledger();
    return given ? given : g_steal_pointer(&by_host);
}
