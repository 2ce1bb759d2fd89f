/* Makes a snapshot fit for a public ticket, without changing which rules fire on it. */
#pragma once

#include "model/pseudonyms.h"
#include "model/snapshot.h"

/* Rewrites the snapshot in place. It must have been parsed; afterwards `config` is NULL. */
void gf_anonymize(GfSnapshot *snapshot);

/* The part of that which rewrites the text of each source, from what was understood of it. */
void gf_anonymize_config(GfSnapshot *snapshot, GfPseudonyms *pseudonyms);
