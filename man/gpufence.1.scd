gpufence(1)

# NAME

gpufence - keep each GPU of a Slurm cluster to the job that has it

# SYNOPSIS

*gpufence* _command_ [_option_...]++
*gpufence* [_command_] *--help*++
*gpufence* *--version*

# DESCRIPTION

gpufence finds where the GPUs of a Slurm cluster leak or sit idle, shows who is
on them, and stops the leaks. Only root sees other users' processes.

# COMMON OPTIONS

*check*, *who*, *top*, *evict*, *snapshot*, *stranded*, *usage* and *report*
take these.

*--json*
	Print JSON. Keys are only ever added, and what is not known is null.

*--color* auto|always|never
	By default, colour a terminal unless *NO_COLOR* is set.

*--config* _file_
	Read another *gpufence.conf*(5).

*--slurm-version* _X.Y.Z_
	Judge by this release, not the controller's.

*--sysroot* _dir_
	Look at a captured machine.

*--timeout* _seconds_
	Wait this long for the controller's first answer, and for NVML. The default
	is 3.

*--no-bpf*
	Find holders through /proc, even as root.

# COMMANDS

## check [path...]

Audits this cluster and node, or the paths instead (see *INPUTS*). It changes
nothing. A rule that lacks its evidence is listed as skipped, with the reason.

*--fail-on* error|warning|note
	Exit with 1 from this severity up. The default is error.

*--diff*
	Print the fixes of those findings as a patch. Its comments say where to run
	*patch -p1*, and which jobs the change would kill. For files with CRLF, give
	patch its option *--binary*. The patch shows no line that has a password or
	key: a comment tells you to change such a line by hand. It also fixes what
	its own edits bring to light, and a comment names each finding that it leaves.

*--nodes* _hostlist_|all
	Look at those nodes too, or at all that have GPUs. Each runs the gpufence
	on its PATH, or else this copy, on a shared file system. It takes no paths,
	*--sysroot* or *--diff*. If no node answers, the status is 2.

*--node-timeout* _seconds_
	Wait this long for each of them, and as long again for a job to start. The
	default is 30.

*--via* clush|ssh|srun
	Reach them through that program. *srun* submits a short job with no GPU to
	each node that has room. The default is *clush*(1) if it is installed; else
	*ssh*, and *srun* where ssh does not get in.

*--clush* _options_, *--ssh* _options_, *--srun* _options_
	Reach them through that program, and give it these options too, as in
	*--clush* '--fanout 128' or *--srun* '--account=ops'.

*--this-node*
	Say nothing of other nodes.

*--format* text|json|prometheus
	The last prints metrics, for node_exporter's textfile collector.

*--output* _file_
	Write the metrics to that file, atomically.

## who [snapshot]

Lists each GPU of a node, whom Slurm gave it to and since when, and who holds it
(see *A GPU'S NAMES* and *HOLDERS*).

*--job* _number_
	Tell who else was on that job's GPUs, even after it has ended. Root and the
	job's owner can ask, on its node.

## top [path...]

Shows every GPU of the cluster as a cell: *#* in use, *+* shared, *.* free, *!*
stranded, *r* reserved or *x* down. Beside the cells are each node's free CPUs,
memory and shards, and its jobs. Above are the totals for each model. Any user
can run it, and sees what PrivateData allows.

In a terminal it refreshes: *q* quits, and the arrows, PgUp and PgDn scroll. If
the controller stops answering, the last picture stays, marked OLD. Into a pipe,
with *--json* or with paths, it prints once.

*-p*, *--partition* _names_; *-w*, *--nodelist* _hostlist_
	Show only these nodes.

*-m*, *--model* _names_
	Only these types of GPU. A part of a name will do.

*-u*, *--user* _name_
	Only that user's jobs, and their nodes.

*-f*, *--free*
	Only where a GPU or a shard can be had now.

*-1*, *--once*
	Print once, even in a terminal.

*-i*, *--interval* _seconds_
	Refresh this often, from 2. The default is 10, and 300 once no key has been
	pressed for 30 minutes. A slow controller is asked less often.

*--nodes* _hostlist_|all
	Show those nodes with their holders and use. It takes *--node-timeout*,
	*--via*, *--clush*, *--ssh* and *--srun* as *check* does. It submits no job
	while it refreshes, so with *srun* it prints once.

## why job

Says why a job waits: what is short on which nodes and which jobs hold it, or
Slurm's own reason in plain words, or that gpufence holds it back. The job is as
*squeue*(1) shows it: 18, 18_4 or 18+1. It takes *--json*, *--config* and
*--timeout*.

It also gives the nearest request that would fit now in the job's place. For the
job's owner and root it has that tested with *sbatch --test-only*, which uses up
a job number. Nothing is submitted or changed. The status is 2 if the controller
does not show the job, and else 0.

## explain [rule]

Tells what a rule looks for and how to fix it, or lists the rules. It takes
*--json*.

## snapshot [path...]

Prints all that *check* sees, as JSON that *check* reads back. That has Slurm's
files, with \*\*\* for each password and key.

*--anonymize*
	Replace names, addresses, paths and comments.

## fence enforce|audit|off|status|log

Runs this node's fence. A mode takes effect at once, and lasts until the next
boot. All but *status* need root, and all take *--json*.

*enforce*
	Let a process open only the GPUs that Slurm gave its job. It refuses unless
	jobs have cgroups and slurmd has the plugin. If processes hold GPUs that are
	not theirs, it lists them and needs *--force*. They keep what they have open
	until they exit.

*audit*
	Deny nothing, and record what would be denied.

*off*
	Take the fence down.

*status*
	Show the mode, the jobs and any gaps, such as a job that can open more than
	it was given. A user sees their own jobs.

*log*
	Show the last 1,000 events: time, GPU, user, job, command and reason.

*--summary*
	With *log*, add the events up by user and program.

## evict [snapshot]

Lists the processes and containers that hold this node's GPUs with no right to
them, and what *--apply* would do with each. It never ends a monitor, a process
that only holds the file, one that may be using a GPU of its own, or a login or
container of the user whose job has the GPU.

*--apply*
	End them, as root: SIGTERM, and later SIGKILL. A container goes with all its
	processes. Each signal is logged to syslog, and to the fence's log. If it is
	not certain whose each GPU is, nothing is ended and the status is 2.

*--force*
	Also end those whose use is unknown, root's processes outside jobs, and
	containers that the GPU's owner may have started.

*--grace* _seconds_
	Wait this long before SIGKILL. The default is 10.

The status is 1 if a listed process that computes, or may, is still there.

## prove [-- srun-option...]

Starts a job with no GPU, one, two and a shard on each node that has them, 16
nodes at a time. Each job asks the controller for its GPUs, and tries to open
every GPU. Any user can run it, with or without the fence. The nodes need
gpufence on the PATH, or this copy on a shared file system. It takes *--json*.

```
$ gpufence prove --nodes gpu07 -- --account=ops
NODE   JOB  ASKED FOR  ALLOCATED     REACHABLE         RESULT
gpu07   41  none       -             /dev/nvidia7      leak
gpu07   42  gpu:1      /dev/nvidia0  /dev/nvidia[0,7]  leak
```

*-w*, *--nodes* _hostlist_|all
	By default this node, or the cluster's only GPU node.

*-p*, *--partition* _name_
	By default any that the node is in.

*--wait* _seconds_
	Let each job queue this long. The default is 60.

The status is 1 for a *leak*, or a job *blocked* from its own GPU; else 2 if a
job was *not-run*.

## stranded [path...]

Counts the GPUs that sit idle because jobs took their node's CPUs, its memory or
all of it: now, or over time from Slurm's accounting. With paths it reads those
instead, among which may be saved output of *sacct*(1).

Where Slurm gathers it, the jobs to blame are shown with the CPUs and memory that
they used. That comes from *sacct*, and for running jobs from *sstat*.

Over time, it ends with one recommendation, with the GPU-hours at stake, the
risk and the commands: nothing, a smaller default, shared cores,
RestrictedCoresPerGPU, or the submit policy's warn, reject or reserve. It runs
none of them. Where cores are shared, it estimates what that won and which jobs
were slowed, lists those that hit their time limit, and says if the site should
go back.

*--since* _when_, *--until* _when_
	Count stranded time in between. Each is a span before now, such as 90m, 12h,
	30d or 4w, or a moment such as 2026-03-01 or 2026-03-01T14:30.

*--columns* _list_
	sacct's format, for output that was saved without a header.

*--cpus-per-gpu* _number_, *--memory-per-gpu* _size_
	Try this share in place of gpufence.conf's.

*--anonymize*
	Replace the names of nodes, partitions, users and accounts.

*--all*
	List every node; or over time, every job that stranded GPUs or that a policy
	would catch.

*--fail-on* error|warning|note
	Stranded GPUs count as a warning.

## usage [path...]

Counts the GPU-hours that jobs were given, and of those how many were used and
idle; the hours stranded; and how long jobs waited. It does so by account, user,
partition, GPU model and week, from Slurm's accounting. Use comes from each
step's gres/gpuutil, and is unknown where Slurm has not recorded that.

It reads what *stranded* reads, and takes its *--since*, which here is 30d unless
given, *--until*, *--columns*, *--cpus-per-gpu*, *--memory-per-gpu* and
*--anonymize*.

*--all*
	List every row, not the largest ten.

*--csv*
	Print every row as one table, for a spreadsheet. Notes go to standard error.

## report [path...]

Prints one HTML page that needs nothing else: the findings with their fixes, a
map of the GPUs, GPU-hours and stranded time. It reads what *check*, *stranded*
and *usage* read. It takes *--nodes*, *--node-timeout*, *--via*, *--clush*,
*--ssh* and *--srun* as *check* does, and *stranded*'s *--since*, *--until*, *--columns*, *--cpus-per-gpu*,
*--memory-per-gpu*, *--anonymize* and *--fail-on*.

*--no-history*
	Do not ask Slurm's accounting for the last 30 days.

## policy try -- sbatch-option... [script]

Says what the submit policy would make of a job, from Slurm's files and
gpufence.conf, and asks the controller for any dynamic nodes. Nothing is
submitted. The status is 0 if the job would be
accepted, and 1 if refused. It takes *--json* and *--config*.

*--slurm-conf* _file_
	Read another slurm.conf, or the one in that folder.

*--user* _name_
	Judge the job as that user's.

## health

Checks this node, and prints one line. It drains and resumes the node only if the
site says so in *gpufence.conf*(5). For Slurm's HealthCheckProgram, name
_prefix_/libexec/gpufence/gpufence-health, which runs it. It takes *--config*.

*--nhc*
	For NHC: exit with 1 while gpufence keeps the node drained, and else with 0.

*--deadline* _seconds_
	Give up after this long. The default is 50, or 4 for NHC.

## setup [look|watch|enforce]

Prints, as a patch, the lines that Slurm's files need for that level, and the
restarts that must follow. *look* needs no lines. *watch* turns on the plugins,
and a fence that denies nothing. *enforce* turns on a fence that denies, and
Slurm's own ConstrainDevices=yes.
The default is *watch*, unless gpufence.conf has mode = enforce. It takes *--json*
and *--sysroot*.

*setup* does not set ConstrainDevices=yes while a GPU job runs that is not fenced,
as that job could lose its GPUs. It names those jobs, and asks other nodes through
*clush*(1) or *ssh*(1). Run *setup* again when they have ended. It turns on no other
constraint of cgroup.conf.

*--apply*
	Write the files, with backups under /etc/gpufence/backups. slurmd's or sackd's
	cache is never written: its lines are left for the controller, and the status
	is 1.

*--remove*
	Undo it all, as *look --apply* does: it writes at once. ConstrainDevices=yes
	stays while a GPU job runs. It undoes *--share-cores* too.

*--local*
	With *--remove*, ready this machine for the removal of gpufence's files. Files
	that other machines may share keep their lines, and ConstrainDevices=yes
	stays. It fails if Slurm here could then not start.

*--nodes* _hostlist_
	Start with these nodes alone. slurm.conf and cgroup.conf stay as they are.

*--docker*
	Turn the Docker guard on too.

*--only* _parts_
	Some of fence,submit,reserve,docker,devices,cores. *submit* includes *reserve*, the
	lines for stranding = reserve. *--remove* keeps those while a job may be
	charged, unless *reserve* is named. *devices* is ConstrainDevices=yes; if it
	is named and must wait, the status is 1. *cores* is what *--share-cores* set.

*--share-cores* _partition_
	Let each core of the partition take two jobs, and change nothing else. It sets
	OverSubscribe=FORCE:2, and an OverTimeLimit as long as MaxTime, so that a job
	that is slowed twofold is not killed. It says what that costs, and refuses where
	it would do harm, as with overlapping partitions or gang scheduling. Most
	sites must run *setup watch* first, so that each core is divided evenly. A node takes
	no new job until all that started before the change have ended.

*--grace* _minutes_
	With *--share-cores*, set this OverTimeLimit. Every job of the partition may run
	that much past its time limit.

*--unshare-cores* _partition_
	Stop sharing, and put the former values back. OverTimeLimit stays while a job
	runs that shared cores or is past its limit: run it again when those have ended.
	If they still run then, the status is 1.

*--force*
	With *--grace* or *--unshare-cores*, shorten the grace even if jobs are killed.

# INPUTS

With no path, gpufence reads slurm.conf, asks the controller, and looks at the
machine. With paths it contacts nothing. Each is a file, a folder or *-*, and is
recognised by its content:

Slurm's files
	Among copies, a missing cgroup.conf or included file means "unknown", not an
	error. An absolute Include or link is looked for among the copies first, and
	a link with no copy is named. Where gres.conf may be one host's own, a
	count that differs is a warning. Neighbours such as slurmdbd.conf, and
	backups such as slurm.conf.bak, are passed over.

The text of *scontrol show node*, *show job* and *show partition*
	With or without *-d* and *-o*. Use *-d*, which says which GPU each job has.
	scontrol prints users' text unquoted, so a record that a job's name or
	comment has cut or repeated is left out and reported. A record that is
	forged whole can pass, so confirm such a finding live, or save JSON. Of
	*show config*, only Slurm's release is read. A saved partition is
	compared with slurm.conf's, and stands in where slurm.conf has none.

The JSON of the same three, of *squeue*, and of slurmrestd
	From Slurm 21.08 on. Up to 22.05, *sinfo --json* has the nodes.

Snapshots
	One or many.

Output that was cut short is read as far as it is whole, and reported as
*evidence-incomplete*. Other output, such as sinfo's, is named in a message.

Input past these limits is refused:

- 1,048,576 nodes, or names in one host list; 8,388,608 in all lists together
- 64 MiB, 100,000 includes and 64 levels for Slurm's files together
- 4,096 bytes for one Gres= value
- 128 MiB for saved text or a snapshot, and 512 MiB for a file of JSON
- 1,024 GPUs on one node, for *top*

At most 100 mistakes are listed, and the rest are counted.

# A GPU'S NAMES

UUID, PCI address
	The card itself. MIG instances, and the partitions of an AMD card, share its
	PCI address.

IDX
	Its position in the list that slurmd builds from gres.conf or by detection.
	gpufence rebuilds that list. Where that would be a guess, IDX is unknown.

MINOR
	The N of /dev/nvidiaN, in the order in which the driver probed.

NVML
	nvidia-smi's number, by PCI address.

# HOLDERS

A holder has a GPU's device file open, under any name. Its job, step, container,
login or service comes from its cgroup. *who* adds its GPU memory, and whether it
computes or only holds: from NVML, or for AMD and Intel from the kernel. Only GPUs
that are awake already are asked about. On a GPU that is not the holder's, *check*
takes computing for an error, unknown use for a warning, and holding for a note at
most. Each holder has a verdict:

*entitled*
	It is in a job that Slurm gave this GPU.

*expected*
	It is a driver daemon or a monitor, or the card is set aside.

*trespass*
	It is in another job, a login or a service, and it computes or may.

*only-holds*
	The same, but it does not use the GPU.

*double-booked*
	Slurm gave its job a GPU that another job had already.

*escaped*
	It is in a container outside every running job.

*leftover*
	It has outlived its job.

*unknown*
	It cannot be judged, and a line below the table says why.

# EXIT STATUS

*0*
	There is no finding at or above *--fail-on*.

*1*
	There is one.

*2*
	The command could not run.

# ENVIRONMENT

*SLURM_CONF*
	slurm.conf. By default it is looked for in /etc/slurm, /etc/slurm-llnl,
	/usr/local/etc, a configless slurmd's cache, and under the prefix of the
	*scontrol* in PATH.

*PATH*
	Where gpufence-slurm is absent, or was built for another Slurm, the
	controller is asked through *scontrol*, *squeue* and *sinfo*. Variables
	that filter or reformat their output, and SLURM_CLUSTERS, have no effect.

*SLURMD_NODENAME*
	This node's name. By default it is the node that has this host name,
	or else the name that slurmd was started with.

# SEE ALSO

*gpufence.conf*(5), *gpufenced*(8), *slurm.conf*(5), *gres.conf*(5),
*cgroup.conf*(5)

The guides, and the keys of the JSON, are in the project's folder docs.
