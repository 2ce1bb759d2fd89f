/* The Ethernet frames between a container and libslirp. No I/O. */
#pragma once

#include "docker/network-plan.h"

#include <netinet/in.h>

/*
 * Whether the container may send that. libslirp takes some addresses for the node's loopback, and a
 * container may send there only to answer the clients of its published `ports`.
 */
gboolean gf_frame_may_pass(const guint8 *frame, size_t length, const GPtrArray *ports);

/*
 * A container would answer a client on its own subnet directly, past the relay. So the first gives
 * such a client another address on the way in, and the second undoes that on the way out.
 */
void gf_frame_replace_source(guint8 *frame, size_t length, struct in_addr container);
void gf_frame_restore_target(guint8 *frame, size_t length, struct in_addr container);
