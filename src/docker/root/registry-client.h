/* Runs gpufence-registry as a user, in their job, so that no registry is ever contacted by root. */
#pragma once

#include "ledger/types/lease.h"

/*
 * It joins the cgroups of `pid`, which must be in the user's job. `stream` becomes its input and
 * output, and it is killed when the other end of that is closed. Returns its standard error.
 */
int gf_registry_client_start(const GfCaller *user, gint64 pid, int stream, GError **error);
