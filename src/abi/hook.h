/*
 * Between spank_gpufence.so and gpufence-hook. The plugin runs
 * `gpufence-hook VERB JOB UID TASK [BOOKING]`, and reads lines that start with a GF_SAY word. If
 * there are none, it does nothing.
 */
#pragma once

#define GF_HOOK_PROGRAM "gpufence-hook"

/* BOOKING, for a step that is to be checked for a GPU that was given out twice. */
#define GF_BOOK_SCRIPT "script" /* the batch script, so that the job can be requeued */
#define GF_BOOK_SRUN "srun"     /* the only step of an srun that can start again */
#define GF_BOOK_OTHER "other"
/* In its place at a step's end, if that is likely to be the job's end too. */
#define GF_LAST_STEP "last"
/* Or if it surely is: that of a script, or of salloc's shell. */
#define GF_FINAL_STEP "final"
/* At a step's end, TASK is this if one of its tasks failed or was killed, and else 0. */
#define GF_TASK_FAILED 1

#define GF_SAY_LOG "log "          /* for slurmd's log */
#define GF_SAY_TELL "tell "        /* for the job's standard error */
#define GF_SAY_TELL_FIRST "first " /* likewise, before the step's tasks run */
#define GF_SAY_AGAIN "again "      /* that task has died; ask about the next */
#define GF_SAY_MARKING "marking "  /* the step's cgroup, which is about to be marked */
#define GF_SAY_GPU "gpu "          /* IDX FILE: the job's GPUs, in the order in which CUDA counts */
#define GF_SAY_FILTERED "filtered " /* by Slurm, whose numbers are then right as a rule */
#define GF_SAY_MARKED "marked "     /* the step is marked, and no GPU is left to name */
#define GF_SAY_ENDS_JOB "ends "     /* no epilog will come, so this step's end is the job's */
#define GF_SAY_DONE "done "         /* the last: it goes on alone, and is not to be waited for */
#define GF_SAY_ENTRY "entry " /* the file that has the job's denials, once they are collected */
#define GF_SAY_WAIT "wait "   /* PID REASON: no task may run while that process lives */

/* To the process of GF_SAY_WAIT: the tasks will wait for it; and none of them is left. */
#define GF_WATCHER_BEGIN (SIGRTMAX - 1)
#define GF_WATCHER_END SIGRTMAX

/* What gpufence-slurm writes in a job's comment starts with the first. Nodes follow the second. */
#define GF_COMMENT_MARK "gpufence: "
#define GF_RESTART_COMMENT "cancelled before it ran, for srun to start again with --exclude="

#define GF_ANSWER_SIZE 32768
