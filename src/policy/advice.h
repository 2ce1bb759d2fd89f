/* The one thing that a site should do about stranded GPUs, by its own history. */
#pragma once

#include "model/losses.h"
#include "model/snapshot.h"

/* `snapshot` has the site's settings, and its files parsed. */
GfAdvice *gf_advice_make(const GfLosses *losses, const GfSnapshot *snapshot);
