/*
 * The one way to change the fence. A hook, the daemon or a command opens a keeper, which locks the
 * ledger; changes the ledger; and commits, which brings the kernel into line with all of it. So
 * whoever comes next repairs what a killed process left half done.
 */
#pragma once

#include "fence/kernel.h"
#include "ledger/ledger.h"

typedef struct {
    GfLedger *ledger;
    GfKernel *kernel; /* NULL while the fence is down */
} GfKeeper;

/* `rules` is for reading gpufence.conf, in case the ledger has no settings yet. */
GfKeeper *gf_keeper_open(const GPtrArray *rules, GError **error);
/* The same, with the descriptor from gf_store_lock(), which it takes. */
GfKeeper *gf_keeper_open_locked(int lock, const GPtrArray *rules, GError **error);
/* Fails only if the mode and settings could not be stored. They are in force all the same. */
gboolean gf_keeper_commit(GfKeeper *keeper, GError **error);
void gf_keeper_free(GfKeeper *keeper);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(GfKeeper, gf_keeper_free)

/* Reads gpufence.conf. If that fails, the former settings stay. */
gboolean gf_keeper_configure(GfKeeper *keeper, const GPtrArray *rules, GError **error);

/* Fails, with the cause and its cure, if enforcing would deny jobs their own GPUs or fence none. */
gboolean gf_keeper_check_wiring(const GfKeeper *keeper, GError **error);
/* A GfEvent for each holder that could not open its GPU again under enforce. Changes nothing. */
GPtrArray *gf_keeper_list_losers(GfKeeper *keeper, GError **error);

/* Sets the mode, with this release's program. If that fails, nothing has changed. */
gboolean gf_keeper_set_mode(GfKeeper *keeper, GfMode mode, GError **error);
/* Comes as near to a mode as it can, and leaves a notice if it falls short. */
void gf_keeper_pursue(GfKeeper *keeper, GfMode wanted);
/* Goes down to a lower mode, and says why. The wanted mode stays. */
void gf_keeper_fall_back(GfKeeper *keeper, GfMode mode, const char *cause);
