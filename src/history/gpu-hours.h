/* Adds up the GPU time that a history's jobs were given, and what their steps used of it. */
#pragma once

#include "model/gpu-hours.h"

/* Over the time that `losses` covers. `release` is Slurm's. It sorts the history's steps. */
GfGpuHours *gf_gpu_hours_count(const GfLosses *losses, GfRelease release);
