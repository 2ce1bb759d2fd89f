#include "collect/node-name.h"

#include "collect/file.h"
#include "collect/host.h"
#include "collect/slurmd-line.h"
#include "ledger/ledger.h"
#include "model/numbers.h"

#include <string.h>

static char *read_hostname(const char *root)
{
    char *name = gf_root_read(root, "/proc/sys/kernel/hostname");
    if (!name && !(name = gf_root_read(root, "/etc/hostname")))
        return g_strdup("localhost");
    return name;
}

char *gf_node_name_by_host(const GfConfig *config, const char *root)
{
    const char *chosen = g_getenv("SLURMD_NODENAME");
    if (chosen && *chosen)
        return g_strdup(chosen);

    g_autofree char *full = read_hostname(root);
    g_autofree char *brief = g_strndup(full, strcspn(full, "."));
    g_autofree char *in_domain = g_strconcat(brief, ".", NULL);

    /* slurmd tries its short name, then the names that resolve to it, then localhost. */
    const GfNode *by_alias = NULL, *by_localhost = NULL;
    GF_FOREACH (const GfNode, node, config->nodes) {
        if (g_str_equal(node->hostname, brief))
            return g_strdup(node->name);
        if (!by_alias && g_str_has_prefix(node->hostname, in_domain))
            by_alias = node;
        if (!by_localhost && g_str_equal(node->hostname, "localhost"))
            by_localhost = node;
    }
    if (by_alias || by_localhost)
        return g_strdup((by_alias ? by_alias : by_localhost)->name);
    return g_steal_pointer(&brief);
}

static char *ask_slurmd(const char *root)
{
    g_autoptr(GArray) pids = gf_host_list_slurmds(root);
    for (guint i = 0; i < pids->len; i++) {
        g_auto(GfSlurmdLine) line = gf_slurmd_line_read(root, gf_numbers_at(pids, i));
        if (line.node)
            return g_steal_pointer(&line.node);
        /* A dynamic node goes by its whole host name. */
        if (line.is_dynamic)
            return read_hostname(root);
    }
    return NULL;
}

static char *ask_ledger(void)
{
    g_autoptr(GfLedger) ledger = gf_ledger_read(NULL);
    if (!ledger || ledger->rosters->len != 1)
        return NULL;
    return g_strdup(((const GfRoster *)ledger->rosters->pdata[0])->node);
}

char *gf_node_name_find(const GfConfig *config, const char *root)
{
    g_autofree char *by_host = gf_node_name_by_host(config, root);
    if (gf_config_node(config, by_host) || g_strcmp0(by_host, g_getenv("SLURMD_NODENAME")) == 0)
        return g_steal_pointer(&by_host);
    char *given = ask_slurmd(root);
    if (!given && gf_root_is_live(root))
        given = ask_ledger();
    return given ? given : g_steal_pointer(&by_host);
}
