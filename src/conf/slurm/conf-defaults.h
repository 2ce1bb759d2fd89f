/* NodeName=DEFAULT and PartitionName=DEFAULT: values that later lines inherit, key by key. */
#pragma once

#include "model/config.h"

/* A table from key to GfPair. */
GHashTable *gf_defaults_new(void);

/* Whether a statement is a record line that starts with `key`. */
gboolean gf_statement_is(const GfStatement *statement, const char *key);

/* If the record is named DEFAULT, merges it into `defaults` and returns TRUE. */
gboolean gf_defaults_absorb(GHashTable *defaults, const GfStatement *statement);

/* Whether a pair is on a PartitionName=DEFAULT line, and is one that no partition inherits. */
gboolean gf_defaults_passes_over(const GfStatement *statement, const GfPair *pair);

/* The record's own pair, else the inherited one, else NULL. */
const GfPair *gf_defaults_find(GHashTable *defaults, const GfStatement *statement, const char *key);

/* Each pair in the table, or NULL if it is empty. */
GPtrArray *gf_defaults_list(GHashTable *defaults);
