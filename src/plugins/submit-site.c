#include "plugins/submit-site.h"

#include "collect/conf-reader.h"
#include "collect/settings-file.h"
#include "model/text.h"
#include "plugins/slurmctld.h"
#include "rules/rules.h"

#include <pwd.h>

#define PASSWD_BUFFER_SIZE 16384

static struct {
    time_t configured_at; /* slurmctld's own time for the files that were read */
    gboolean is_settled;
    GfSettings *settings;
    GfSnapshot *snapshot;
    GfSite *site;
    GHashTable *exempt_users; /* uid -> name */
} current;

static void find_exempt_users(void)
{
    g_autofree char *buffer = g_malloc(PASSWD_BUFFER_SIZE);
    current.exempt_users = g_hash_table_new(NULL, NULL);
    GF_FOREACH (const GfSubmitRules, rules, current.settings->submit) {
        GF_FOREACH (char, name, rules->exempt_users) {
            struct passwd entry, *found = NULL;
            getpwnam_r(name, &entry, buffer, PASSWD_BUFFER_SIZE, &found);
            g_autofree char *shown = gf_text_printable(name);
            if (found)
                g_hash_table_insert(current.exempt_users, GUINT_TO_POINTER(found->pw_uid), name);
            else
                slurm_error("gpufence: exempt_users: there is no user %s", shown);
        }
    }
}

static void read_settings(void)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(GPtrArray) rules = gf_rule_names();
    GfSettings *settings = gf_settings_read_usual("", rules, &error);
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
    g_clear_pointer(&current.exempt_users, g_hash_table_unref);
    g_clear_pointer(&current.site, gf_site_free);
    g_clear_pointer(&current.snapshot, gf_snapshot_free);
}

static void read_files(void)
{
    forget_files();
    read_settings();
    if (!current.settings)
        return;
    g_autofree char *release = g_strdup_printf(
        "%d.%02d.%d", SLURM_VERSION_MAJOR(SLURM_VERSION_NUMBER),
        SLURM_VERSION_MINOR(SLURM_VERSION_NUMBER), SLURM_VERSION_MICRO(SLURM_VERSION_NUMBER));
    current.snapshot = gf_conf_read(slurm_conf.slurm_conf, release);
    current.snapshot->settings = gf_record_copy(&gf_settings_type, current.settings);
    current.site = gf_site_new(current.snapshot);
    find_exempt_users();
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
    return current.site;
}

void gf_submit_site_forget(void)
{
    forget_files();
    g_clear_pointer(&current.settings, gf_settings_free);
    current.is_settled = FALSE;
}

const char *gf_submit_site_exempt_user(guint32 uid)
{
    return g_hash_table_lookup(current.exempt_users, GUINT_TO_POINTER(uid));
}
