/* The recommendation that ends a history, written out. */
#pragma once

#include "model/advice.h"

#include <jansson.h>

#define GF_ADVICE_WHERE "As root, on the controller:"

/* A sentence with the GPU-hours at stake, or NULL if they are not known. */
char *gf_advice_stake(const GfAdvice *advice);

void gf_advice_text(GString *out, const GfAdvice *advice);
json_t *gf_advice_json(const GfAdvice *advice);
