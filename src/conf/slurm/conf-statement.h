/* Turns a logical line into a statement, and refuses the keys and values that Slurm refuses. */
#pragma once

#include "conf/slurm/conf-lexer.h"
#include "model/config.h"

/* Reads the rest of the lexer's line as pairs. Mistakes go to the configuration's problems. */
GfStatement *gf_statement_read(GfConfig *config, GfLexer *lexer);

/* The same for an Include line, of which the lexer has read the name. */
GfStatement *gf_statement_read_include(GfConfig *config, GfLexer *lexer);

/* A number as Slurm reads one: in any base of C's, times 1024 after a k. Else GF_UNKNOWN. */
gint64 gf_conf_number(const char *text);

/* The same as a count or MiB, from 0 up to GF_UNLIMITED. */
gint64 gf_conf_amount(const char *text);

/* Gives a problem with a pair its fix: another value, or for NULL no pair. `problem` may be NULL.
 */
void gf_conf_offer(GfConfig *config, GfProblem *problem, const GfPair *pair, const char *value);

/* "WHAT needs Slurm 24.05 or later, and this is 23.11" */
char *gf_conf_needs_release(const GfConfig *config, const char *what, GfRelease since);

/* Records that releases from `from` on refuse a span: a mistake if the site runs one of them. */
GfProblem *gf_conf_refuse_from(GfConfig *config, GfSpan span, GfRelease from, const char *what);

/* The names in a pair's host list. NULL, and a problem, if Slurm or our limits refuse it. */
GPtrArray *gf_conf_expand(GfConfig *config, const GfPair *pair);

/* Counts names against the limit for all lists together. FALSE, and a problem, past it. */
gboolean gf_conf_spend_names(GfConfig *config, const GfPair *pair, guint64 names);
