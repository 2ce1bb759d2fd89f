/* Reading files and folders, bounded in size, under a root that may be a captured machine's. */
#pragma once

#include "base/base.h"

#include <stdio.h>

G_DEFINE_AUTOPTR_CLEANUP_FUNC(FILE, fclose)

/*
 * The text of a file or pipe. Fails, in G_FILE_ERROR if a system call did, for one that cannot be
 * read, is longer than `limit`, or has a NUL byte. The message does not repeat the path.
 */
char *gf_file_read(const char *path, gsize limit, GError **error);

/* The first `limit` bytes at most. `*length` may be asked for, as they may hold a NUL. */
char *gf_file_read_start(const char *path, gsize limit, gsize *length, GError **error);

/* The names in a folder, in natural order. None if it cannot be read. */
GPtrArray *gf_file_list(const char *path);
GPtrArray *gf_file_list_unsorted(const char *path);

/* `root` is "" for this machine, and else the folder that stands for a captured machine's "/". */
gboolean gf_root_is_live(const char *root);
char *gf_root_path(const char *root, const char *format, ...) G_GNUC_PRINTF(2, 3);
/* A small system file without the blanks around it, or NULL. */
char *gf_root_read(const char *root, const char *format, ...) G_GNUC_PRINTF(2, 3);
/* The last part of a symbolic link's target, or NULL. */
char *gf_root_link_name(const char *root, const char *format, ...) G_GNUC_PRINTF(2, 3);
GPtrArray *gf_root_list(const char *root, const char *format, ...) G_GNUC_PRINTF(2, 3);
gboolean gf_root_exists(const char *root, const char *path);

/* Writes a word to a file of the kernel's, such as a cgroup's. If that fails, errno says why. */
gboolean gf_file_tell_kernel(const char *path, const char *text);

/* In lines of "Key: value", the value of the first with that key. NULL for NULL or none. */
char *gf_file_field(const char *text, const char *key);
