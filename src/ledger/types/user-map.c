#include "ledger/types/user-map.h"

#include <string.h>

#include <linux/capability.h>

static const char *const kind_names[] = {"mapped", "fallback", "caller", NULL};

// clang-format off
GF_DEFINE_RECORD(GfUserMap, gf_user_map, NULL,
    GF_FIELD_AMONG(GfUserMap, kind, kind_names),
    GF_FIELD(GfUserMap, first, INT, PUBLIC),
    GF_FIELD(GfUserMap, uid, INT, PUBLIC),
    GF_FIELD(GfUserMap, gid, INT, PUBLIC),
    GF_FIELD(GfUserMap, rootfs, TEXT, PRIVATE_PATH),
    GF_FIELD(GfUserMap, device, INT, PUBLIC),
    GF_FIELD(GfUserMap, may_change, BOOL, PUBLIC));
// clang-format on

gint64 gf_ids_owner(gint64 first)
{
    return GF_IDS_OWNERS + first / GF_IDS_BLOCK;
}

#define SPANS 4

typedef struct {
    gint64 inside, outside, count;
} Span;

static void list_spans(const GfUserMap *map, const GfCaller *caller, GfIdKind kind, Span *spans)
{
    gint64 images = kind == GF_UIDS ? map->uid : map->gid;
    gint64 callers = kind == GF_UIDS ? caller->uid : caller->gid;
    gint64 gap = MIN(images, GF_IDS_MAPPED);
    spans[0] = (Span){images, callers, 1};
    spans[1] = (Span){0, map->first, gap};
    spans[2] = (Span){gap + 1, map->first + gap + 1, GF_IDS_MAPPED - gap - 1};
    /*
     * The id that the caller displaces may own files in a volume, so it gets a number too: the
     * caller's own if that has none, as the engine gives it to the files that docker cp brings.
     */
    spans[3] = (Span){MAX(callers, GF_ID_NODE_ROOTS + 1), map->first + gap, gap < GF_IDS_MAPPED};
}

gint64 gf_user_map_outside(const GfUserMap *map, const GfCaller *caller, GfIdKind kind, gint64 id)
{
    Span spans[SPANS];
    list_spans(map, caller, kind, spans);
    for (const Span *span = spans; span < spans + SPANS; span++)
        if (id >= span->inside && id < span->inside + span->count)
            return span->outside + id - span->inside;
    return GF_UNKNOWN;
}

gint64 gf_user_map_inside(const GfUserMap *map, const GfCaller *caller, GfIdKind kind, gint64 id)
{
    Span spans[SPANS];
    list_spans(map, caller, kind, spans);
    for (const Span *span = spans; span < spans + SPANS; span++)
        if (id >= span->outside && id < span->outside + span->count)
            return span->inside + id - span->outside;
    return id;
}

guint gf_user_map_capability(const char *name)
{
    static const char *const names[] = {
        [CAP_CHOWN] = "CHOWN",     [CAP_DAC_OVERRIDE] = "DAC_OVERRIDE",
        [CAP_FOWNER] = "FOWNER",   [CAP_FSETID] = "FSETID",
        [CAP_KILL] = "KILL",       [CAP_SETGID] = "SETGID",
        [CAP_SETUID] = "SETUID",   [CAP_SYS_CHROOT] = "SYS_CHROOT",
        [CAP_SETFCAP] = "SETFCAP",
    };
    if (name && g_ascii_strncasecmp(name, "CAP_", strlen("CAP_")) == 0)
        name += strlen("CAP_");
    for (guint i = 0; name && i < G_N_ELEMENTS(names); i++)
        if (names[i] && g_ascii_strcasecmp(name, names[i]) == 0)
            return 1U << i;
    return 0;
}

GString *gf_user_map_text(const GfUserMap *map, const GfCaller *caller, GfIdKind kind)
{
    GString *text = g_string_new(NULL);
    Span spans[SPANS];
    list_spans(map, caller, kind, spans);
    for (const Span *span = spans; span < spans + SPANS; span++)
        if (span->count > 0)
            g_string_append_printf(text, "%" PRId64 " %" PRId64 " %" PRId64 "\n", span->inside,
                                   span->outside, span->count);
    return text;
}
