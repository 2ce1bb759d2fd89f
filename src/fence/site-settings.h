/* gpufence.conf as the fence needs it: with its users looked up. */
#pragma once

#include "ledger/ledger.h"

typedef struct GfSiteSettings GfSiteSettings;
/* As the name service may hang, no transaction may be open. */
GfSiteSettings *gf_site_settings_read(GError **error);
void gf_site_settings_free(GfSiteSettings *site);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(GfSiteSettings, gf_site_settings_free)

/* Puts a copy in the ledger's state. */
void gf_site_settings_apply(const GfSiteSettings *site, GfLedger *ledger);
