/* The fence's maps. Userspace fills all but the last three. */
#pragma once

#include "abi/fence.h"
#include "abi/kernel.bpf.h"

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are types.
#define MAP(name, kind, Key, Value, size, flags)                                                   \
    struct {                                                                                       \
        __uint(type, BPF_MAP_TYPE_##kind);                                                         \
        __uint(max_entries, size);                                                                 \
        __uint(map_flags, flags);                                                                  \
        __type(key, Key);                                                                          \
        __type(value, Value);                                                                      \
    } name SEC(".maps")
// NOLINTEND(bugprone-macro-parentheses)

MAP(config, ARRAY, __u32, struct gf_config, 1, 0);
MAP(devices, HASH, __u32, __u32, GF_MAX_DEVICES, BPF_F_NO_PREALLOC);
MAP(grants, HASH, struct gf_place, struct gf_grant, GF_MAX_GRANTS, BPF_F_NO_PREALLOC);
MAP(owners, HASH, struct gf_owner, __u32, 4 * GF_MAX_GRANTS, BPF_F_NO_PREALLOC);
MAP(programs, HASH, struct gf_command, __u32, GF_MAX_LISTED, BPF_F_NO_PREALLOC);
MAP(users, HASH, __u32, __u32, GF_MAX_LISTED, BPF_F_NO_PREALLOC);
MAP(places, HASH, struct gf_place, __u32, GF_MAX_LISTED, BPF_F_NO_PREALLOC);

/* The generation in which a cgroup was last found to have a grant for a device. Only a cache. */
MAP(granted, LRU_HASH, struct gf_cgroup_and_device, __u32, GF_MAX_GRANTS, 0);
MAP(sightings, HASH, struct gf_sighting, struct gf_tally, GF_MAX_SIGHTINGS, 0);
/* How many sightings did not fit. */
MAP(missed, ARRAY, __u32, __u32, 1, 0);
