/* The unit tests, by the file that has them. Random ones take their seed from --seed. */
#pragma once

#include <glib.h>

#define ROUNDS 500

#define PICK(array) ((array)[g_test_rand_int_range(0, G_N_ELEMENTS(array))])

void add_advice_tests(void);
void add_cgroup_tests(void);
void add_config_tests(void);
void add_dockerfile_tests(void);
void add_driver_call_tests(void);
void add_fence_tests(void);
void add_gres_tests(void);
void add_guard_tests(void);
void add_hostlist_tests(void);
void add_job_cost_tests(void);
void add_policy_tests(void);
void add_sharing_tests(void);
void add_stranding_tests(void);
void add_text_tests(void);

/* Up to `limit` of the `count` pieces, drawn at random and joined. */
char *random_text(const char *const *pieces, int count, int limit);
