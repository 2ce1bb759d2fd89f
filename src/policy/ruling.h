/* The submit policy: from a request and the site's nodes to what becomes of the job. */
#pragma once

#include "model/request.h"
#include "policy/site.h"

/* A request that cannot be understood is accepted, with a doubt. */
GfRuling *gf_ruling_judge(const GfSite *site, const GfJobRequest *request);
