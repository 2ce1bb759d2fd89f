/*
 * The one way to change what the whole node shares. The daemon or a command opens a transaction,
 * which takes the node's lock; changes the ledger; and commits, which brings the kernel into line
 * with all of it. So whoever comes next repairs what a killed process left half done. No job waits
 * for this.
 */
#pragma once

#include "fence/kernel.h"
#include "ledger/ledger.h"

typedef struct {
    GfLedger *ledger;
    GfKernel *kernel; /* NULL while the fence is down */
} GfTransaction;

/* It reads gpufence.conf if the ledger has no settings yet. */
GfTransaction *gf_transaction_open(GError **error);
/* The same, with an earlier transaction's entries, as for gf_ledger_load(). */
GfTransaction *gf_transaction_open_again(GPtrArray *former, GError **error);
/* As the first, but NULL at once if another is open. */
GfTransaction *gf_transaction_try(void);
/* Fails only if the mode and settings could not be stored. They are in force all the same. */
gboolean gf_transaction_commit(GfTransaction *transaction, GError **error);
void gf_transaction_free(GfTransaction *transaction);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(GfTransaction, gf_transaction_free)

/* Fails, with the cause and its cure, if enforcing would deny jobs their own GPUs or fence none. */
gboolean gf_fence_check_ready(const GfLedger *ledger, GError **error);

/* Sets the mode, with this release's program. If that fails, nothing has changed. */
gboolean gf_transaction_set_mode(GfTransaction *transaction, GfMode mode, GError **error);
/* Comes as near to a mode as it can, and leaves a notice if it falls short. */
void gf_transaction_pursue(GfTransaction *transaction, GfMode wanted);
/* Goes down to a lower mode, and says why. The wanted mode stays. */
void gf_transaction_fall_back(GfTransaction *transaction, GfMode mode, const char *cause);
