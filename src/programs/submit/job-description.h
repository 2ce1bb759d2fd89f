/* Between Slurm's description of a job and the policy's. Releases differ only here. */
#pragma once

#include "policy/ruling.h"
#include "policy/update.h"
#include "programs/submit/slurmctld.h"

/* These borrow the description's strings, and leave the user's name NULL. */
GfJobRequest gf_description_read(const job_desc_msg_t *job);
GfJobUpdate gf_description_read_update(const job_desc_msg_t *job);

/* Makes the changes that a ruling asks for. */
void gf_description_amend(job_desc_msg_t *job, const GfRuling *ruling);

/* Adds a line to the message for the user, which an earlier plugin may have begun. */
void gf_description_tell(char **message, const char *line);
