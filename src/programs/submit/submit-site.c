#include "programs/submit/submit-site.h"

#include "base/text.h"
#include "conf/settings-file.h"
#include "conf/slurm/conf-reader.h"
#include "programs/submit/dynamic-nodes.h"
#include "programs/submit/exempt-users.h"
#include "programs/submit/slurmctld.h"

static struct {
    time_t configured_at; /* slurmctld's own time for the files that were read */
    gboolean is_settled;
    GfSettings *settings;
    GfSnapshot *snapshot;
    GfSite *site;
} current;

static void read_settings(void)
{
    g_autoptr(GError) error = NULL;
    GfSettings *settings = gf_settings_read_usual("", &error);
    if (!settings) {
        g_autofree char *why = gf_text_printable(error->message);
        slurm_error("gpufence: %s; %s", why,
                    current.settings ? "keeping the last good settings" : "accepting every job");
        return;
    }
    gf_settings_free(current.settings);
    current.settings = settings;
}

static void forget_files(void)
{
    g_clear_pointer(&current.site, gf_site_free);
    g_clear_pointer(&current.snapshot, gf_snapshot_free);
}

static gboolean allows_dynamic(void)
{
    return current.snapshot &&
           gf_config_find(current.snapshot->config, GF_ROLE_SLURM, "MaxNodeCount");
}

/* The files are not read anew, as slurmctld has not read them either. */
static void set_dynamic_nodes(char *lines)
{
    if (!lines)
        return;
    gf_replace(&current.snapshot->dynamic_lines, lines);
    gf_site_free(current.site);
    gf_conf_parse(current.snapshot, NULL);
    current.site = gf_site_new(current.snapshot);
}

static void read_files(void)
{
    g_autofree char *dynamic =
        allows_dynamic() ? g_steal_pointer(&current.snapshot->dynamic_lines) : NULL;
    forget_files();
    read_settings();
    if (!current.settings)
        return;
    uint32_t version = gf_slurmctld_release();
    version = version ? version : SLURM_VERSION_NUMBER;
    g_autofree char *release =
        g_strdup_printf("%u.%02u.%u", SLURM_VERSION_MAJOR(version), SLURM_VERSION_MINOR(version),
                        SLURM_VERSION_MICRO(version));
    current.snapshot = gf_conf_read(slurm_conf.slurm_conf, release);
    gf_settings_free(current.snapshot->settings);
    current.snapshot->settings = gf_record_copy(&gf_settings_type, current.settings);
    current.site = gf_site_new(current.snapshot);
    if (allows_dynamic())
        set_dynamic_nodes(g_steal_pointer(&dynamic));
    else
        gf_dynamic_nodes_stop();
    gf_exempt_look_up(current.settings);
    if (!current.snapshot->config->has_all_nodes)
        slurm_error("gpufence: cannot read all of slurm.conf; `gpufence check` says why");
}

const GfSite *gf_submit_site_get(void)
{
    /* That time is in seconds, so until its second is over another reconfigure may hide in it. */
    if (!current.is_settled || current.configured_at != slurm_conf.last_update) {
        current.configured_at = slurm_conf.last_update;
        current.is_settled = time(NULL) != current.configured_at;
        read_files();
    }
    if (allows_dynamic())
        set_dynamic_nodes(gf_dynamic_nodes_take_report());
    return current.site;
}

gboolean gf_submit_site_lacks_nodes(void)
{
    return allows_dynamic() &&
           gf_slurmctld_count_nodes() != (int)current.snapshot->config->nodes->len;
}

void gf_submit_site_forget(void)
{
    forget_files();
    gf_dynamic_nodes_stop();
    gf_exempt_forget();
    g_clear_pointer(&current.settings, gf_settings_free);
    current.is_settled = FALSE;
}
