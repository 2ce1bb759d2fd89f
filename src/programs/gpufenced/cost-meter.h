/* Adds up the GPU time that each running job strands, for the hook to tell it at its end. */
#pragma once

#include "ledger/ledger.h"

typedef struct GfCostMeter GfCostMeter;

/* It goes on from what a former gpufenced counted. */
GfCostMeter *gf_cost_meter_new(void);
void gf_cost_meter_free(GfCostMeter *meter);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(GfCostMeter, gf_cost_meter_free)

/*
 * Every few seconds. `ledger` is NULL while the fence is off. It counts again if `has_changed`,
 * which must also be so every few minutes, as Slurm's settings may have changed.
 */
void gf_cost_meter_poll(GfCostMeter *meter, const GfLedger *ledger, gboolean has_changed);
