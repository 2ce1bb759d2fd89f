/* What `policy try` prints: the ruling on each component of a job. */
#pragma once

#include "model/ruling.h"

GString *gf_report_rulings(const GPtrArray *rulings);
json_t *gf_report_rulings_json(const GPtrArray *rulings);
