/* The endpoints that users may have. All others are refused. */
#pragma once

#include "docker/proxy/call.h"

/* Answers a request whose head has been read, unless it fails. */
gboolean gf_routes_serve(GfCall *call, GError **error);
