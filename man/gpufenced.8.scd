gpufenced(8)

# NAME

gpufenced - tend a node's GPU fence, and run its Docker guard

# SYNOPSIS

*gpufenced* [*--version*|*--help*]

# DESCRIPTION

gpufenced runs as root and in the foreground on each GPU node, usually as
*gpufenced.service*. It:

- sets the fence's mode at boot, from *gpufence.conf*(5). If it cannot enforce
  safely then, it audits, and enforces when slurmd starts with the plugin;
- sends the fence's log to the journal or standard error;
- looks for processes that use a GPU that is not their job's, logs them, and ends
  leftovers as *gpufence.conf*(5) says;
- counts the GPUs that each job strands, for the line at its end;
- measures how jobs use their GPUs, in a child named *gpufence-watch*. It tells a
  job of an idle GPU or of too much GPU memory, and cancels it if the site opts in;
- repairs its records of jobs, as when a job has ended with no epilog;
- runs the Docker guard, if that is turned on.

The fence is pinned in the kernel, and Slurm's plugin keeps it current. So the
fence, jobs and containers stay as they are when gpufenced ends, and a restart
keeps the mode that was last set. *gpufence fence off* takes the fence down.

# SIGNALS

*SIGHUP*
	Read gpufence.conf again. If it is broken, the former settings stay.

*SIGTERM*, *SIGINT*
	End.

# FILES

None of these outlives a boot.

/run/gpufence
	Which job has which GPUs, and had them; the mode; the log.

/run/gpufence/dcgm-jobs
	Each GPU's jobs, for *dcgm-exporter --hpc-job-mapping-dir*.

/run/gpufence/docker.sock
	The guard's socket.

/sys/fs/bpf/gpufence
	The fence's link and maps.

# EXIT STATUS

0 after a signal, and 2 if it cannot start, as when another is running.

# SEE ALSO

*gpufence*(1), *gpufence.conf*(5), *slurmd*(8)
