/* The folder from which dcgm-exporter learns which jobs have each GPU. */
#pragma once

#include "ledger/ledger.h"

#define GF_JOB_MAPPING_FOLDER GF_LEDGER_FOLDER "/dcgm-jobs"

/* From the name of each file to its text, a GString. */
GHashTable *gf_job_mapping_new(const GfLedger *ledger);

/* Brings the folder into line. With NULL it names no job, as nothing will keep it right. */
void gf_job_mapping_write(GHashTable *mapping);
