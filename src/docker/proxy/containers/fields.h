/* The bodies of the Engine API's requests, versions 1.24 to 1.56, as far as users may have them. */
#pragma once

#include "docker/proxy/schema.h"

extern const GfSchema gf_fields_container[], gf_fields_exec[], gf_fields_exec_start[],
    gf_fields_volume[], gf_fields_network[], gf_fields_connection[], gf_fields_login[];

/* Of a container, volume or network; and as such, safe in an address. */
#define GF_NAME_PATTERN "[a-zA-Z0-9][\\w.-]{0,254}"
#define GF_IMAGE_PATTERN "(?=.{1,512}\\z)\\w[\\w.:@-]*(/\\w[\\w.:@-]*)*"
