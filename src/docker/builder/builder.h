/*
 * One `docker build`, as the user: the first process of the container that the guard makes for it.
 * Its standard input is a channel to the guard, and its output goes to the client. It is sent its
 * user namespace, and then the request's options with a socket that brings the context. It may ask:
 *
 *   find   the id of an image by name, which is pulled if need be
 *   save   a socket that brings an image's archive
 *   keep   that an image be the build's result: by id if the user has it, or else from an archive
 *   fail   that the client be told why there is no result
 */
#pragma once

#include "abi/builder.h"
#include "base/base.h"

gboolean gf_builder_run(GError **error);
