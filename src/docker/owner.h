/*
 * Which of the engine's containers and volumes are a user's, by their record "owner".
 *
 * The record has a suffix, such as ".gf2001-3fa9c2d1", which is chosen before the user makes
 * anything, and ends the engine's name for all that they make. An image can set labels, but no
 * name. The record also lists what has no suffix: nameless volumes, and what the guard made before
 * it kept records.
 */
#pragma once

#include "docker/engine.h"

typedef struct {
    gint64 uid;
    char *suffix;
    json_t *containers; /* with ids as its keys */
    json_t *volumes;    /* by the engine's name: the user's name, or true for a nameless one */
    gint64 adopted;     /* the `stamp` of the last gf_owner_adopt() */
} GfOwner;

void gf_owner_free(GfOwner *owner);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(GfOwner, gf_owner_free)

/* From the user's folder of records. NULL with no error if they have no such record yet. */
GfOwner *gf_owner_read(int records, gint64 uid, GError **error);
/*
 * Makes the record if it is missing, and lists in it what the guard has made for the user without
 * their suffix: under a release that kept no records, or before the records were lost.
 */
GfOwner *gf_owner_adopt(const GfEngine *engine, int records, gint64 uid, gint64 stamp,
                        gboolean waits, GError **error);
/* Adds nameless volumes to the record, or takes volumes out. `names` has the engine's names. */
gboolean gf_owner_note_volumes(int records, const GPtrArray *names, gboolean exist, GError **error);

/* The engine's name for what the user calls `name`. */
char *gf_owner_name(const GfOwner *owner, const char *name);
/* A copy of a text without the suffix, wherever it has that. */
char *gf_owner_hide(const GfOwner *owner, const char *text);
/* Whether an engine's name, which may be NULL, has the user's suffix. */
gboolean gf_owner_has_name(const GfOwner *owner, const char *name);

/* A `container` is an item of the engine's list, or its details. It may be NULL. */
gboolean gf_owner_has_container(const GfOwner *owner, const json_t *container);
/* The items of the engine's list that are theirs, newest first. `version` is "/v1.41", or "". */
json_t *gf_owner_list_containers(const GfOwner *owner, const GfEngine *engine, const char *version,
                                 GError **error);
/* The engine's name for a container, without the slash; or "". */
const char *gf_container_name(const json_t *container);
/* The engine's names for the nameless volumes that it mounts are added to `names`. */
void gf_container_list_nameless(const json_t *container, GPtrArray *names);

/*
 * The user's name for a volume, as the engine describes that; NULL if it is not theirs. `mounted`
 * has the nameless volumes of their containers.
 */
char *gf_owner_volume_name(const GfOwner *owner, const json_t *volume, const GPtrArray *mounted);

/* The engine's name for a container that is kept after its job. The user sees NAME.jobJOB. */
char *gf_owner_kept_name(const GfOwner *owner, const json_t *container, gint64 job, gint64 now);
/* When that name was given, in seconds since 1970; 0 for a container that is not kept. */
gint64 gf_owner_kept_since(const GfOwner *owner, const json_t *container);
