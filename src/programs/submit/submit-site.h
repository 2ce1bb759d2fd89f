/* The site as the submit plugin last read it. The caller lets one thread in at a time. */
#pragma once

#include "policy/site.h"

/* Reads the files again if slurmctld has. NULL if no good gpufence.conf has been read yet. */
const GfSite *gf_submit_site_get(void);
/* Whether dynamic nodes have come or gone that the site does not show yet. For a job's call. */
gboolean gf_submit_site_lacks_nodes(void);
void gf_submit_site_forget(void);
