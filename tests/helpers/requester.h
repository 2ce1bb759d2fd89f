/* For the guard's unit tests and fuzz targets. */
#pragma once

#include "docker/proxy/requester.h"

/* Alice, in a job with a whole GPU and a MIG instance. */
GfRequester *requester_new(void);

/* Fails if her request for a container, as the engine would get it, asks for any power. */
void assert_is_harmless(const json_t *request);
