/* Puts away, in the engine, what ended jobs have left there. */
#pragma once

#include "base/base.h"

/*
 * Keeps their containers under other names, for some days; removes those with --rm, and their
 * networks. Named volumes are the users' data, and stay. Needs root.
 */
gboolean gf_sweep(GError **error);
