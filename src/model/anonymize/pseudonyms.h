/* Stand-ins for names that would identify a site or its people. */
#pragma once

#include "base/record.h"

typedef struct GfPseudonyms GfPseudonyms;

GfPseudonyms *gf_pseudonyms_new(void);
void gf_pseudonyms_free(GfPseudonyms *pseudonyms);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(GfPseudonyms, gf_pseudonyms_free)

/* `stem` and a number, which counts the names seen under that stem and so gives nothing away. */
char *gf_pseudonym(GfPseudonyms *pseudonyms, const char *stem, const char *name);

/* The stand-in for a value. Names that every site has, and that rules look for, stay. */
char *gf_pseudonym_for(GfPseudonyms *pseudonyms, GfPrivacy privacy, const char *value);

gint64 gf_pseudonym_for_uid(GfPseudonyms *pseudonyms, gint64 uid);
