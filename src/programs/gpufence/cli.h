/* What the subcommands share: their options, their inputs and their output. */
#pragma once

#include "collect/gather.h"

enum {
    GF_EXIT_CLEAN,
    GF_EXIT_FINDINGS,
    GF_EXIT_TROUBLE,
};

/* Each takes its own arguments, after its name. GF_EXIT_TROUBLE comes with `error` set. */
int gf_command_check(char **arguments, GError **error);
int gf_command_who(char **arguments, GError **error);
int gf_command_top(char **words, GError **error);
int gf_command_why(char **arguments, GError **error);
int gf_command_evict(char **arguments, GError **error);
int gf_command_explain(char **arguments, GError **error);
int gf_command_snapshot(char **arguments, GError **error);
int gf_command_fence(char **arguments, GError **error);
int gf_command_policy(char **arguments, GError **error);
int gf_command_prove(char **arguments, GError **error);
int gf_command_stranded(char **arguments, GError **error);
int gf_command_usage(char **arguments, GError **error);
int gf_command_report(char **arguments, GError **error);
int gf_command_health(char **arguments, GError **error);
int gf_command_setup(char **arguments, GError **error);

/* Parses options into `entries`, and `more` unless it is NULL. `summary` heads the --help. */
gboolean gf_parse_arguments(char **arguments, const char *summary, const GOptionEntry *entries,
                            const GOptionEntry *more, GError **error);

/* The options of a command that looks at a cluster. */
typedef struct {
    char **paths;
    char *root, *release, *settings, *colour;
    int timeout;
    gboolean json, no_bpf;
    /* Only for a command that `takes_nodes`. */
    char *nodes, *via_name, *via_options[GF_VIA_SRUN + 1];
    GfVia via;
    int node_timeout;

    /* The command's own choices: see GfCollectOptions. */
    gboolean only_gpus, only_cluster, packed, unparsed;
    gboolean takes_nodes, hides_progress;
    GfAsking asking;
} GfOptions;

void gf_options_clear(GfOptions *options);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(GfOptions, gf_options_clear)

/* Parses those, and the command's `own`, which may be NULL. `summary` heads its --help. */
gboolean gf_options_parse(GfOptions *options, char **arguments, const char *summary,
                          const GOptionEntry *own, GError **error);

gboolean gf_options_colour(const GfOptions *options);

/* gpufence.conf, or the file that the options name. */
GfSettings *gf_options_settings(const GfOptions *options, GError **error);

/* The parsed snapshots that the options ask for, each with its settings. There is at least one. */
GPtrArray *gf_options_collect(const GfOptions *options, GError **error);

/* Brings into the ledger what the kernel has seen since it was last opened, if we are root. */
gboolean gf_refresh_ledger(GError **error);

/* Write to standard output. Both return `status`, or GF_EXIT_TROUBLE if that fails. */
int gf_print_text(const GString *text, int status, GError **error);
/* The same, into a file that all may read and that is replaced whole or not at all. */
int gf_print_to_file(const GString *text, const char *path, int status, GError **error);
/* Takes the reference to `json`. */
int gf_print_json(json_t *json, int status, GError **error);
