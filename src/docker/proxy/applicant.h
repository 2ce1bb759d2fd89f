/* All that the guard knows of whoever is asking. */
#pragma once

#include "ledger/types/entry.h"
#include "ledger/types/lease.h"
#include "model/settings.h"

typedef struct {
    GfCaller *caller;
    GfEntry *entry;
    GfGuardSettings *settings;
} GfApplicant;
GF_DECLARE_RECORD(GfApplicant, gf_applicant);

/* Sets the labels of an object that is to be created, over any that the client gave those names. */
void gf_applicant_label(const GfApplicant *who, json_t *request);
/* Whether an object's labels, at that path in it, name this user. */
gboolean gf_applicant_owns(const GfApplicant *who, const json_t *object, const char *labels);
/* Narrows the engine's filters, which it returns, to this user's objects. */
json_t *gf_applicant_narrow(const GfApplicant *who, json_t *filters);

/* The number of one of the caller's groups, from its name or number; else GF_UNKNOWN. */
gint64 gf_applicant_group(const GfApplicant *who, const char *name);
