/* What a PartitionName line, with the cluster's settings, means for a job. */
#pragma once

#include "model/config.h"

/* For a partition that has its statement and its nodes. `defaults` is of the DEFAULT lines. */
void gf_conf_read_scheduling(GfPartition *partition, const GfConfig *config, GHashTable *defaults);
