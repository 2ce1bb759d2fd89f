/* Has the controller test a request, with `sbatch --test-only`. That uses up a job number. */
#pragma once

#include "base/base.h"

typedef enum {
    GF_TEST_FITS,
    GF_TEST_LATER,   /* it is accepted, but must wait for a running job or preempt one */
    GF_TEST_REFUSED, /* by Slurm, or by a submit plugin */
    GF_TEST_FAILED,  /* there is no answer */
} GfTestResult;

/* As the user `uid`, who is the caller unless that is root. The last two set `error`. */
GfTestResult gf_test_request(const GPtrArray *options, gint64 uid, guint timeout, GError **error);
