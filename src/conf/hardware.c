#include "conf/hardware.h"

#include "base/text.h"
#include "host/file.h"
#include "host/gpu/gpus.h"
#include "host/host.h"
#include "model/node/node-view.h"

#include <string.h>

char *gf_hardware_hostname(const char *root)
{
    char *name = gf_root_read(root, "/proc/sys/kernel/hostname");
    if (!name && !(name = gf_root_read(root, "/etc/hostname")))
        return g_strdup("localhost");
    return name;
}

char *gf_hardware_node_by_host(const GfConfig *config, const char *root)
{
    const char *chosen = g_getenv("SLURMD_NODENAME");
    if (chosen && *chosen)
        return g_strdup(chosen);

    g_autofree char *full = gf_hardware_hostname(root);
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

void gf_hardware_set_node(GfSnapshot *snapshot, char *node, const char *root)
{
    gf_replace(&snapshot->machine->node, node);
    g_autoptr(GPtrArray) records = gf_config_records_for(snapshot->config, node);
    GF_FOREACH (const GfGresRecord, record, records)
        if (g_strcmp0(record->name, "gpu") == 0)
            GF_FOREACH (const char, file, record->files)
                gf_gpus_add_file(snapshot->machine, root, file);
}

void gf_hardware_find_gpus(GfSnapshot *snapshot, char *node, const char *root)
{
    snapshot->machine = gf_record_new(&gf_machine_type);
    gf_gpus_discover(snapshot->machine, root);
    gf_hardware_set_node(snapshot, node, root);
}

const char *gf_hardware_plugin_path(const GfSnapshot *snapshot)
{
    const GfPair *configured = gf_config_find(snapshot->config, GF_ROLE_SLURM, "PluginDir");
    if (configured)
        return configured->value;
    return snapshot->cluster ? snapshot->cluster->plugin_dir : NULL;
}

void gf_hardware_read(GfSnapshot *snapshot, const char *node)
{
    g_auto(GfProcessReader) reader;
    gf_process_reader_init(&reader, "");
    gf_hardware_find_gpus(
        snapshot, node ? g_strdup(node) : gf_hardware_node_by_host(snapshot->config, ""), "");
    snapshot->machine->host = gf_host_read(&reader, gf_hardware_plugin_path(snapshot));
}
