/* One of Slurm's configuration files, byte for byte, and places within it. */
#pragma once

#include "base/record.h"

typedef enum {
    GF_ROLE_SLURM,
    GF_ROLE_GRES,
    GF_ROLE_CGROUP,
    GF_ROLE_COUNT,
} GfRole;

/* "slurm.conf", "gres.conf", "cgroup.conf". */
extern const char *const gf_role_names[];

typedef struct {
    GfRole role;       /* an included file has the role of the file that includes it */
    char *path;        /* relative to the folder of slurm.conf if it is inside, else absolute */
    char *included_by; /* the path of the including file; NULL for the three files themselves */
    char *included_as; /* the name on the Include line */
    char *text;        /* NULL if the file does not exist or could not be read */
    char *failure;     /* why it could not be read; NULL if it does not exist */
    gboolean denied;   /* the failure is for want of permission, which Slurm may have */

    /* Never stored. */
    GArray *line_starts; /* built on first use */
    const char *label;   /* a literal, if the text is in no file but was written from records */
} GfSource;
GF_DECLARE_RECORD(GfSource, gf_source);

/* A source that holds a copy of `text`, which may be NULL. */
GfSource *gf_source_of_text(const char *text);
/* Takes `text`. */
void gf_source_set_text(GfSource *source, char *text);

/* The bytes from `start` up to `end`. */
typedef struct {
    const GfSource *source;
    guint start, end;
} GfSpan;

guint gf_source_line_count(const GfSource *source);
/* The number, from 1, of the line that holds a byte. */
guint gf_source_line_at(const GfSource *source, guint offset);
/* A line with its line end. */
GfSpan gf_source_line(const GfSource *source, guint number);
/* The empty span at the end of the file. */
GfSpan gf_source_end(const GfSource *source);
/* "\r\n" if the first line ends so, else "\n". */
const char *gf_source_newline(const GfSource *source);

char *gf_span_text(GfSpan span);
/* "slurm.conf:41" */
char *gf_span_location(GfSpan span);
