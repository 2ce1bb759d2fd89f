/* Between the guard's processes: one JSON object at a time, perhaps with a descriptor. */
#pragma once

#include "base/record.h"

/* Both ends are closed on exec. */
gboolean gf_channel_open(int ends[2], GError **error);
/* `descriptor` may be -1. */
gboolean gf_channel_send(int channel, const json_t *message, int descriptor, GError **error);
/* NULL once the other end has closed. `*descriptor` is -1 if none came. */
json_t *gf_channel_receive(int channel, int *descriptor);

/* Makes an answer a failure, for the function below. */
void gf_channel_note_error(json_t *answer, const GError *error);
/*
 * Sends {"verb": verb, "about": about}, which it takes, and returns the answer. An answer with an
 * "error" is a failure. `descriptor` may be NULL; else it is sent, and replaced by the answer's.
 */
json_t *gf_channel_ask(int channel, const char *verb, json_t *about, int *descriptor,
                       GError **error);
