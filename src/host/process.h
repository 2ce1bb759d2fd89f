/* Reads processes from /proc. */
#pragma once

#include "host/accounts.h"
#include "model/node/machine.h"

typedef struct {
    const char *root;
    GfAccounts *accounts;
    char *outer_container; /* the one that PID 1 is in, if the whole node is a container */
} GfProcessReader;

/* For this machine, with numbers for users' names: the name service may hang. */
extern const GfProcessReader gf_process_reader_bare;

void gf_process_reader_init(GfProcessReader *reader, const char *root);
void gf_process_reader_clear(GfProcessReader *reader);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(GfProcessReader, gf_process_reader_clear)

/* NULL if the process has gone. */
GfProcess *gf_process_read(const GfProcessReader *reader, gint64 pid);

/* Whether that very process, and not a later one with its pid, is still there. */
gboolean gf_process_is_alive(const char *root, const GfProcess *process);
