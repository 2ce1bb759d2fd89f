/* The names of images, by the engine's grammar. No I/O. */
#pragma once

#include "base/base.h"

/* The engine knows each user's images by names that start so. No user sees them, or can give one.
 */
#define GF_HOLDER_PREFIX "gpufence.invalid/"
#define GF_HUB "docker.io"

/*
 * The short form in which the engine shows a name: REPOSITORY:TAG or REPOSITORY@DIGEST. `version`,
 * unless it is NULL, replaces the text's tag or digest. It fails with 400.
 */
char *gf_image_name_parse(const char *text, const char *version, GError **error);
/* Whether a text has neither a tag nor a digest. */
gboolean gf_image_name_is_bare(const char *text);

/* These take a name in the short form. */
gboolean gf_image_name_is_tag(const char *name);
char *gf_image_name_repository(const char *name);
/* Its tag or its digest. */
const char *gf_image_name_version(const char *name);
/* With its registry in front. */
char *gf_image_name_in_full(const char *name);
