/*
 * Whose a container's ids are on the node. The image's user and group are the caller's. Any other
 * id N is `first` + N, in the caller's block of the reserved range.
 */
#pragma once

#include "ledger/types/lease.h"
#include "model/settings.h"

/* The block's last id is never mapped. */
#define GF_IDS_MAPPED (GF_IDS_BLOCK - 1)
/* In a container's layers: a file of this id has no owner, so nobody can rename or remove it. */
#define GF_ID_NOBODYS GF_IDS_MAPPED
/* There, a file that the node's root has made. No process in a container can have this id. */
#define GF_ID_NODE_ROOTS GF_IDS_BLOCK

/*
 * The id that owns the user namespaces of the block that starts at `first`, and so alone may join
 * them. It is in a block of its own, GF_IDS_OWNERS, as runc takes no uid of 2^31 or more.
 */
gint64 gf_ids_owner(gint64 first);
#define GF_IDS_OWNERS G_GINT64_CONSTANT(0x7ffd0000)

typedef enum {
    GF_USERS_MAPPED,   /* the image's */
    GF_USERS_FALLBACK, /* those could not be mapped, and it runs as the caller from then on */
    GF_USERS_CALLER,   /* the caller has asked to be its only user */
} GfUsersKind;

#define GF_USERS_NOT_FROZEN                                                                        \
    "this container cannot start again, as its files were still open when it stopped; save them "  \
    "with docker cp, and make a new container"

typedef struct {
    GfUsersKind kind;
    gint64 first;        /* of the block */
    gint64 uid, gid;     /* the image's */
    char *rootfs;        /* where the container's files are mounted on the node */
    gint64 device;       /* of that mount */
    gboolean may_change; /* that mount has yet to be frozen */
} GfUserMap;
GF_DECLARE_RECORD(GfUserMap, gf_user_map);

typedef enum {
    GF_UIDS,
    GF_GIDS,
} GfIdKind;

/* The node's number for one of the container's, or GF_UNKNOWN. */
gint64 gf_user_map_outside(const GfUserMap *map, const GfCaller *caller, GfIdKind kind, gint64 id);
/* The reverse. An id that is not mapped stays as it is. */
gint64 gf_user_map_inside(const GfUserMap *map, const GfCaller *caller, GfIdKind kind, gint64 id);
/*
 * The bit of a capability, such as "CAP_CHOWN" or "chown", if the container's root may have it;
 * else 0. In a user namespace, each of those reaches only the files and processes of its ids.
 */
guint gf_user_map_capability(const char *name);
/* The whole map, as /proc/PID/uid_map takes it. */
GString *gf_user_map_text(const GfUserMap *map, const GfCaller *caller, GfIdKind kind);
