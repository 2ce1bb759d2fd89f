/* The fuzz targets, by the file that has them. Each takes its input with a NUL after it. */
#pragma once

#include "model/snapshot.h"

void fuzz_hostlist(const GString *input);
void fuzz_values(const GString *input);
void fuzz_text(const GString *input);
void fuzz_cgroup(const GString *input);

void fuzz_config(const GString *input);
void fuzz_scontrol(const GString *input);
void fuzz_snapshot(const GString *input);

void fuzz_settings(const GString *input);
void fuzz_machine(const GString *input);
void fuzz_plugstack(const GString *input);
void fuzz_plugin(const GString *input);
void fuzz_ledger(const GString *input);

void fuzz_setup(const GString *input);

void fuzz_commands(const GString *input);
void fuzz_outputs(const GString *input);

void fuzz_sacct(const GString *input);

void fuzz_sbatch(const GString *input);
void fuzz_request(const GString *input);

void fuzz_docker_request(const GString *input);
void fuzz_docker_answer(const GString *input);
void fuzz_oci_spec(const GString *input);

void fuzz_image_archive(const GString *input);

/* An input may hold several files, each after a line "==> NAME <==". NULL if it lacks that one. */
char *fuzz_section(const GString *input, const char *name);

/* Where the targets keep their files. */
const char *fuzz_folder(void);
/* Writes a file below that, or for NULL removes it. Returns its path. */
char *fuzz_put_file(const char *name, const char *text);
char *fuzz_put_bytes(const char *name, const GString *bytes);

/* A cluster with each kind of node and of submit policy. */
GfSnapshot *fuzz_cluster(void);

/* Takes a parsed snapshot through every rule and report, and last through the anonymizer. */
void fuzz_audit(GfSnapshot *snapshot);
/* The part of that which submits a job to its cluster. */
void fuzz_submit_to(const GfSnapshot *snapshot);
/* Fails unless the record is the same after being stored and read. */
void fuzz_assert_storable(const GfRecordType *type, gconstpointer record);
