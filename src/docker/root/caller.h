/*
 * Who is at the other end of a connection to the guard. Only the kernel and the ledger are asked.
 */
#pragma once

#include "ledger/types/lease.h"

/* Fails, with what to do, for a process that is in no running job of its user's. Needs root. */
GfCaller *gf_caller_identify(int client, GError **error);
