/* All that the guard knows of whoever is asking. */
#pragma once

#include "ledger/types/entry.h"
#include "ledger/types/lease.h"
#include "model/settings.h"

typedef struct {
    GfCaller *caller;
    GfEntry *entry;
    GfGuardSettings *settings;
} GfRequester;
GF_DECLARE_RECORD(GfRequester, gf_requester);

/* Sets the labels of an object that is to be created, over any that the client gave those names. */
void gf_requester_label(const GfRequester *who, json_t *request);
/* Whether an object's labels, at that path in it, name this user. */
gboolean gf_requester_owns(const GfRequester *who, const json_t *object, const char *labels);
/* Narrows the engine's filters, which it returns, to this user's objects. */
json_t *gf_requester_narrow(const GfRequester *who, json_t *filters);

/* The number of one of the caller's groups, from its name or number; else GF_UNKNOWN. */
gint64 gf_requester_group(const GfRequester *who, const char *name);
