/*
 * A spec, or an exec's process, in its file. A limit there may be 2^64 - 1, for none, and Jansson's
 * numbers are signed: in between, a limit of 19 digits or more is -1.
 */
#pragma once

#include "base/record.h"

json_t *gf_spec_file_read(const char *path, GError **error);
gboolean gf_spec_file_write(const char *path, const json_t *spec, GError **error);
