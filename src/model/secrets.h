/*
 * Passwords, keys and tokens in configuration files. Slurm's files lose them as they are read, so
 * that no finding, snapshot or message can hold one.
 */
#pragma once

#include "model/source.h"

#define GF_WITHHELD "***"

/*
 * A copy of a file's text with GF_WITHHELD for each secret, or NULL for NULL. Line ends, blanks,
 * quotes and comments stay, so Slurm's grammar makes the same of it. The number of each line that
 * has a secret, withheld already or not, is added to `lines` unless that is NULL.
 */
char *gf_secrets_withhold(const char *text, GArray *lines);
void gf_source_withhold_secrets(GfSource *source);

/* Does the same to a message of another program's, which may quote a line. `*message` may be NULL.
 */
void gf_secrets_withhold_in_message(char **message);

/* Moves a span to the same place in `whole`, the file with its secrets. FALSE if it covers one. */
gboolean gf_secrets_move_span(GfSpan *span, const GfSource *whole);
