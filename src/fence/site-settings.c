#include "fence/site-settings.h"

#include "base/base.h"
#include "base/text.h"
#include "conf/settings-file.h"

#include <pwd.h>

struct GfSiteSettings {
    GfSettings *settings;
    GPtrArray *uids;
    GPtrArray *strangers; /* the listed users who have no account */
};

GfSiteSettings *gf_site_settings_read(GError **error)
{
    GfSettings *settings = gf_settings_read_usual("", error);
    if (!settings)
        return NULL;
    GfSiteSettings *site = g_new(GfSiteSettings, 1);
    *site = (GfSiteSettings){settings, gf_strings_new(), gf_strings_new()};
    GF_FOREACH (const char, name, settings->expected_users) {
        const struct passwd *user = getpwnam(name);
        gint64 uid = user ? user->pw_uid : gf_text_number(name);
        if (uid == GF_UNKNOWN)
            g_ptr_array_add(site->strangers, g_strdup(name));
        else
            g_ptr_array_add(site->uids, g_strdup_printf("%" PRId64, uid));
    }
    return site;
}

void gf_site_settings_free(GfSiteSettings *site)
{
    if (!site)
        return;
    gf_settings_free(site->settings);
    g_ptr_array_unref(site->uids);
    g_ptr_array_unref(site->strangers);
    g_free(site);
}

void gf_site_settings_apply(const GfSiteSettings *site, GfLedger *ledger)
{
    GfState *state = ledger->state;
    gf_settings_free(state->settings);
    state->settings = gf_record_copy(&gf_settings_type, site->settings);
    state->changed = TRUE;
    g_ptr_array_set_size(state->uids, 0);
    GF_FOREACH (const char, uid, site->uids)
        g_ptr_array_add(state->uids, g_strdup(uid));
    GF_FOREACH (const char, name, site->strangers)
        gf_ledger_notice(ledger, "[holders] users lists %s, who has no account here", name);
}
