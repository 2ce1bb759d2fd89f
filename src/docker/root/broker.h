/*
 * Root's side of one connection to the guard. It reads no HTTP. The first
 * question brings the client's socket, and all that it does afterwards is for that caller alone.
 *
 *   greet    the caller, their job's entry, the site's settings and the folder of their records
 *   engine   a connection to the engine
 *   uuids    those of the job's GPUs, by device
 *   reach    whether the caller may mount a GfBind
 *   lease    stores a GfLease
 *   close    a GfBridge, to all but the caller
 *   lock     a container's lock
 *   measure  a volume's bytes
 *   stat, pack, unpack   the functions of docker/copier.h
 */
#pragma once

#include <sys/types.h>

/* Starts a broker for each channel that arrives on this one from `group`, until it closes. */
void gf_brokers_serve(int channel, gid_t group);
