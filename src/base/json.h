/* Values to JSON, and paths into it. */
#pragma once

#include "base/base.h"

#include <jansson.h>

G_DEFINE_AUTOPTR_CLEANUP_FUNC(json_t, json_decref)

/* JSON for any bytes or NULL; for a number or GF_UNKNOWN; for an array of strings. */
json_t *gf_json_text(const char *text);
json_t *gf_json_number(gint64 number);
json_t *gf_json_texts(const GPtrArray *texts);

/* The value at a path of keys with / between them, or NULL. The second also unless it is a text. */
json_t *gf_json_at(const json_t *object, const char *path);
const char *gf_json_text_at(const json_t *object, const char *path);
/* What is wrong with a text, without quoting it: it may hold a password. */
const char *gf_json_explain(json_error_t *failure);

/* The object under a key. It is made if there is none. */
json_t *gf_json_part(json_t *object, const char *key);
