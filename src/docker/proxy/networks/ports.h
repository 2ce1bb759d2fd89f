/* Published ports. The engine sees none: a container's relay listens on them. */
#pragma once

#include "docker/network-plan.h"

#define GF_PORTS_PER_USER 256

/* Checks a request's PortBindings. Those for IPv6 are taken out, with a warning. */
gboolean gf_ports_check(json_t *bindings, json_t *warnings, GError **error);
/*
 * Adds a GfPort for each of `bindings`, and for each of the other `exposed` ports; both may be
 * NULL. Where the user has left a choice, it takes a free port that is not among `taken`.
 */
gboolean gf_ports_choose(const json_t *bindings, const json_t *exposed, const GPtrArray *taken,
                         GPtrArray *ports, GError **error);
/* As the engine names the container's side: "80/tcp". */
char *gf_port_name(const GfPort *port);
