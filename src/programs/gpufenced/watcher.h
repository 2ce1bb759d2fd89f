/*
 * The watcher: the daemon's child that measures how jobs use their GPUs, and how many they strand.
 * It is a process of its own, so that a hung driver, controller or name service delays nothing
 * else.
 */
#pragma once

#include <glib.h>

/* gpufenced is the watcher when it is run under this name. */
#define GF_WATCHER_NAME "gpufence-watch"

/* In the daemon: starts the watcher, and again whenever it ends. It ends with the daemon. */
void gf_watcher_start(void);
/* In the watcher. */
G_GNUC_NORETURN void gf_watcher_run(void);
