/*
 * Records as compact text, for a pipe between two programs of one build. It is much quicker than
 * JSON, as it has no keys: values follow in the order of their fields. It is never stored.
 */
#pragma once

#include "base/record.h"

char *gf_record_pack(const GfRecordType *type, gconstpointer record);

/* Fails if the text is cut short, or was packed by a build whose type has other fields. */
gpointer gf_record_unpack(const GfRecordType *type, const char *text, GError **error);
