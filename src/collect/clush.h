/* Runs one command on many hosts, through ClusterShell's clush. */
#pragma once

#include "base/base.h"

typedef enum {
    GF_CLUSH_OUTPUT,    /* a line of the command's */
    GF_CLUSH_COMPLAINT, /* a line of its standard error, or of ssh's */
    GF_CLUSH_FAILED,    /* the text is its exit status */
    GF_CLUSH_TIMED_OUT,
} GfClushNews;

typedef struct {
    const GPtrArray *hosts; /* for which gf_clush_takes() holds */
    const char *script;     /* for sh */
    const char *options;    /* for clush, as a shell would split them; or NULL */
    guint timeout;          /* seconds for each host */
    void (*hear)(const char *host, GfClushNews news, const char *text, gpointer data);
    gpointer data;
} GfClush;

/* Whether clush and ssh take a name for one host, and not for an option, a group or a pattern. */
gboolean gf_clush_takes(const char *host);

/* Fails if clush cannot start, fails itself, or falls silent. What was heard until then stands. */
gboolean gf_clush_run(const GfClush *clush, GError **error);
