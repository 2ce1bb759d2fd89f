/* The raw stream of `docker attach` and `docker exec`. */
#pragma once

#include "docker/http.h"

/* Copies both ways, after each side's message, until the engine closes or the client has gone. */
void gf_tunnel_run(GfHttp *client, GfHttp *engine);
