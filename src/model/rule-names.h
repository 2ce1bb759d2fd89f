/* The rules' names, apart from the rules, so that a reader of gpufence.conf links none of them. */
#pragma once

#include "base/base.h"

/* In the order of rules/table.c. The array borrows them. */
GPtrArray *gf_rule_names(void);
