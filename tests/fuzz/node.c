/* A node's own files. */
#include "collect/collect.h"
#include "conf/readiness.h"
#include "conf/settings-file.h"
#include "conf/slurm/conf-reader.h"
#include "fuzz.h"
#include "host/plugin-release.h"
#include "ledger/ledger.h"
#include "ledger/types/lease.h"
#include "model/node/trial.h"
#include "report/fence.h"
#include "rules/rules.h"

#include <string.h>
#include <unistd.h>

void fuzz_settings(const GString *input)
{
    g_autofree char *path = fuzz_put_bytes("gpufence.conf", input);
    g_autoptr(GError) error = NULL;
    g_autoptr(GfSettings) settings = gf_settings_read(path, &error);
    g_assert_true(!settings != !error);
    if (settings)
        fuzz_assert_storable(&gf_settings_type, settings);
}

void fuzz_machine(const GString *input)
{
    static const char *const names[] = {
        "etc/docker/daemon.json",
        "etc/group",
        "etc/hostname",
        "etc/pam.d/common",
        "etc/pam.d/sshd",
        "etc/passwd",
        "etc/systemd/system/slurmd.service",
        "proc/7/cgroup",
        "proc/7/fdinfo/3",
        "proc/7/stat",
        "proc/7/status",
        "proc/driver/nvidia/capabilities/gpu0/mig/gi1/access",
        "proc/driver/nvidia/capabilities/gpu0/mig/gi1/ci0/access",
        "proc/driver/nvidia/gpus/0000:07:00.0/information",
        "sys/bus/pci/devices/0000:07:00.0/local_cpulist",
        "sys/bus/pci/devices/0000:07:00.0/numa_node",
    };
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++) {
        g_autofree char *text = fuzz_section(input, names[i]);
        g_free(fuzz_put_file(names[i], text));
    }
    g_free(fuzz_put_file("dev/nvidia0", ""));
    g_autofree char *descriptor = fuzz_put_file("proc/7/fd/3", NULL);
    g_assert_no_errno(symlink("/dev/nvidia0", descriptor));

    g_autoptr(GPtrArray) snapshots = gf_collect(&(GfCollectOptions){.root = fuzz_folder()}, NULL);
    fuzz_audit(snapshots->pdata[0]);
}

void fuzz_plugstack(const GString *input)
{
    /* Without a slash, no include can lead to this machine's own files. */
    g_auto(GStrv) lines = g_strsplit(input->str, "\n", -1);
    for (char **line = lines; *line; line++)
        if (strcasestr(*line, "include"))
            g_strdelimit(*line, "/", '_');
    g_autofree char *text = g_strjoinv("\n", lines);
    g_free(fuzz_put_file("plugstack.conf", text));

    g_autofree char *conf = fuzz_put_file("slurm.conf", "ProctrackType=proctrack/cgroup\n");
    g_autoptr(GfSnapshot) snapshot = gf_conf_read(conf, NULL);
    if (gf_readiness_check(snapshot, NULL))
        g_assert_nonnull(strstr(text, "spank_gpufence.so"));
}

void fuzz_plugin(const GString *input)
{
    g_autofree char *path = fuzz_put_bytes("plugin.so", input);
    if (gf_plugin_release(path) != GF_RELEASE_UNKNOWN)
        g_assert_nonnull(
            memmem(input->str, input->len, "plugin_version", strlen("plugin_version")));
}

static void report_entry(GfEntry *entry)
{
    g_autoptr(GPtrArray) runs = g_ptr_array_new();
    g_ptr_array_add(runs, entry);
    g_autoptr(GString) out = g_string_new(NULL);
    gf_runs_text(out, runs);
    json_decref(gf_runs_json(entry->job, runs));
    g_assert_null(strchr(out->str, '\033'));
}

void fuzz_ledger(const GString *input)
{
    static const GfRecordType *const types[] = {&gf_entry_type, &gf_lease_type,    &gf_log_type,
                                                &gf_state_type, &gf_gpu_list_type, &gf_trial_type};
    g_autoptr(json_t) object = json_loads(input->str, 0, NULL);
    for (size_t i = 0; object && i < G_N_ELEMENTS(types); i++) {
        gpointer record = gf_record_from_json(types[i], object, NULL);
        if (record)
            fuzz_assert_storable(types[i], record);
        if (record && types[i] == &gf_entry_type)
            report_entry(record);
        gf_record_free(types[i], record);
    }
}
