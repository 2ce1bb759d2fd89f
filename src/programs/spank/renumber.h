/* From Slurm's numbers for a job's GPUs, to those under which CUDA finds them behind the fence. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#define GF_MAX_JOB_GPUS 256

/* The IDX of each GPU that a task can open, in the order in which CUDA counts them. */
struct gf_visible {
    size_t count;
    unsigned long indexes[GF_MAX_JOB_GPUS];
};

/* Rewrites a list such as "2,5" as "0,1". False, if it is anything but a list of those IDX. */
bool gf_renumber(const struct gf_visible *visible, const char *list, char *out, size_t size);

/* Whether the list has a number that no count of those GPUs from 0 reaches. */
bool gf_counts_past(const struct gf_visible *visible, const char *list);
