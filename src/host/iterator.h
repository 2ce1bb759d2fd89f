/* Runs a BPF iterator. */
#pragma once

#include <glib.h>

/* All that the iterator behind a link writes, or NULL. */
GByteArray *gf_iterator_run(int link);
