/* What the holder iterator and its loader exchange. */
#pragma once

#include <linux/types.h>

#define GF_KERNEL_MINOR_BITS 20
#define GF_MAX_WATCHED_DEVICES 4096

struct gf_open_device {
    __u32 pid;    /* in the reader's PID namespace */
    __u32 device; /* in the kernel's encoding */
};
