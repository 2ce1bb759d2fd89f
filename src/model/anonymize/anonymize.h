/* Makes a snapshot fit for a public ticket, without changing which rules fire on it. */
#pragma once

#include "model/anonymize/pseudonyms.h"
#include "model/history.h"
#include "model/snapshot.h"

/* Rewrites the snapshot in place. It must have been parsed; afterwards `config` is NULL. */
void gf_anonymize(GfSnapshot *snapshot);
/* The same, with stand-ins that other snapshots and a history share. */
void gf_anonymize_with(GfSnapshot *snapshot, GfPseudonyms *pseudonyms);
/* Renames users, partitions and unknown nodes. No job can be added afterwards. */
void gf_anonymize_history(GfHistory *history, GfPseudonyms *pseudonyms);

/*
 * The part of gf_anonymize() which rewrites the text of each source, from what was understood of
 * it.
 */
void gf_anonymize_config(GfSnapshot *snapshot, GfPseudonyms *pseudonyms);
