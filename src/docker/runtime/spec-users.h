/* What a map of users changes in a spec that has been confined to the caller. */
#pragma once

#include "docker/runtime/users.h"

/* Gives gpufence-enter the namespace, if there is one, lets it join that, and maps the owner of
 * each tmpfs. */
void gf_spec_users_map(json_t *spec, const GfIdentity *identity);

/*
 * Has a confined process become the user that the engine `asked` for, or says why it cannot. That
 * user's groups in the image are added to the caller's.
 */
gboolean gf_spec_users_apply(json_t *process, const json_t *asked, const GfUsers *users,
                             GfCaller *caller, GError **error);
