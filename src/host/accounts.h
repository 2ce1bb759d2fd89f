/* Users and groups: this machine's, through its name service, or a captured machine's files. */
#pragma once

#include "base/base.h"

typedef struct GfAccounts GfAccounts;

GfAccounts *gf_accounts_new(const char *root);
void gf_accounts_free(GfAccounts *accounts);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(GfAccounts, gf_accounts_free)

/* A user's name, or the number as text. It lives as long as `accounts`. */
const char *gf_accounts_user(GfAccounts *accounts, gint64 uid);

/* Adds the members of a group, but for root, to `members`. */
void gf_accounts_list_group(const GfAccounts *accounts, const char *name, GPtrArray *members);
