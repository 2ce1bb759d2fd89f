/* Where a node's state is. The SPANK plugin includes this, so it needs no library. */
#pragma once

#define GF_LEDGER_FOLDER "/run/gpufence"
/* For the mode, the settings and the log. No job waits for it. */
#define GF_NODE_LOCK GF_LEDGER_FOLDER "/lock"
/* A job's lock is the byte at its number. */
#define GF_JOB_LOCKS GF_LEDGER_FOLDER "/jobs.lock"
/* gpufenced makes this socket where the site has turned the Docker guard on. */
#define GF_GUARD_SOCKET GF_LEDGER_FOLDER "/docker.sock"
/* The epilog and gpufenced run its verb `sweep`, as they link no HTTP themselves. */
#define GF_GUARD_PROGRAM "gpufence-guard"
#define GF_CONTAINER_ID_LENGTH 64

#define GF_PIN_FOLDER "/sys/fs/bpf/gpufence"
/* The number is the format of abi/fence.h. */
#define GF_PINNED_MAPS GF_PIN_FOLDER "/maps-1"
/* The fence is up for as long as this file exists. */
#define GF_PINNED_LINK GF_PIN_FOLDER "/link"

/* In the mode of a step's cgroup, the sticky bit says that the step's numbers fit the fence. */
#define GF_STEP_MARK 01000
/* In the mode of a job's entry, it says that there may be something to tell the job. */
#define GF_NEWS_MARK 01000
