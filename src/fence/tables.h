/* What each of the fence's maps should hold. A table goes from key to value, both GBytes. */
#pragma once

#include "abi/fence.h"
#include "ledger/ledger.h"

GHashTable *gf_table_of_devices(const GfLedger *ledger);
GHashTable *gf_table_of_owners(const GfLedger *ledger);
GHashTable *gf_table_of_programs(const GfLedger *ledger);
GHashTable *gf_table_of_users(const GfLedger *ledger);
GHashTable *gf_table_of_places(const GfLedger *ledger);
/* All but the generation. */
struct gf_config gf_config_of(const GfLedger *ledger, GHashTable *devices, GfMode mode);

gint64 gf_own_pid_namespace(void);
