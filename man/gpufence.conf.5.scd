gpufence.conf(5)

# NAME

gpufence.conf - the site's choices for gpufence

# SYNOPSIS

/etc/gpufence/gpufence.conf

# DESCRIPTION

The file is optional, as is each key. It is a GLib key file of up to 1 MiB: *#*
starts a comment, also after a value; values take no quotes; and *;* separates a
list. An unknown key is an error that names the nearest known one.

The fence and the guard read it when *gpufenced*(8) starts or gets SIGHUP, and
whenever *gpufence fence* sets a mode.

# KEYS

Each is shown with its default, if it has one.

## [gpufence]

*format* = 1
	The version of this format. A newer one is refused.

## [share]

The least that makes a GPU usable. A node's *stranded* GPUs are its free GPUs,
less those that its free CPUs and memory can still give a share. A GPU with a
shard in use is not free.

What is not set here or for the partition is the partition's *DefCpuPerGPU* or
*DefMemPerGPU*, as far as the node has that much for each GPU. Failing those, it
is as below.

*cpus_per_gpu* = 2
	CPUs, as Slurm counts them.

*memory_per_gpu* = 4G
	Without a unit, MiB.

*tell_owner* = yes
	Whether a job that stranded GPUs, and left most of its CPUs or memory unused,
	ends with a line that says so, and what to ask for next time.

## [partition NAME]

*cpus_per_gpu*, *memory_per_gpu*
	The share in that partition. A node in several takes the smallest.

*no_gpu*, *stranding*, *strict*
	As under [submit], and in place of the site's.

*exempt_users*, *exempt_accounts*, *exempt_qos*, *exempt_reservations*
	As under [submit], and in addition to the site's.

## [silence]

_rule_ = _hostlist_|ALL
	Leaves out that rule's findings on those nodes. The summary counts what was
	silenced. *gpufence explain* lists the rules.

## [gpus]

*set_aside*
	Cards that are not Slurm's, such as a display's, by UUID, PCI address or
	device file. @_hostlist_ after one limits it to those nodes.

## [holders]

Who may hold any GPU outside a job.

*users*
	Accounts, by name.

*units*
	systemd units. The fence knows one only in system.slice, so list others by
	cgroup.

*containers*
	Containers, by name. The fence knows one only if it is Docker's, and from its
	creation on only while gpufenced runs.

*cgroups*
	Cgroups, with all below them: paths as in /proc/PID/cgroup, of up to three
	names.

The driver's daemons and common monitors need no entry: the persistence daemon,
the fabric manager, IMEX, MPS, DCGM with its diagnostic and its exporter,
nvidia_gpu_exporter, nvidia-smi, nvtop and their AMD and Intel kin.
A name alone never counts: the process must also run under a
system account. *gpufence check* also passes over a user's monitor that runs from
a file which only root can change; the fence does not.

## [fence]

*mode* = audit
	*off*, *audit* or *enforce*: what gpufenced sets at boot.

*own_gpus* = no
	Whether a user's processes outside the job, such as ssh or rootless Podman,
	may open the GPUs of that user's jobs.

*nvidia_drm* = no
	Whether NVIDIA's files under /dev/dri are fenced too.

*leftovers* = computing
	Which processes that outlive their job are ended. *computing*: under
	*enforce*, those that are still in the job's cgroup and are seen computing.
	*kill*: all in that cgroup, and the user's own outside it that compute on the
	job's GPUs. *report*: none. The rest are logged.

*tell_jobs* = without_gpus
	Or *all*, or *none*: which jobs are told of a denial. CUDA tries every GPU as
	it starts, so *all* also tells and logs healthy jobs. Unless this is *none*,
	a job is told of anyone else who is using its GPU, of its idle GPUs, of
	the GPUs that it stranded, and of taking more memory than its shards stand for.

## [submit]

*no_gpu* = warn
	*allow*, *warn* or *reject*: the response to a job that asks for no GPU, in
	a partition whose nodes all have GPUs.

*stranding* = warn
	The response to a job that, alone on a node, would leave the other GPUs less
	than their shares. It may also be *reserve*: Slurm's scheduler then keeps each
	GPU's share for it, once *gpufence setup* has added the lines for that.

*strict* = no
	With *yes*, *reject* and *reserve* also refuse the jobs that they otherwise
	only warn of: one that asks for *--exclusive* and for fewer GPUs than the node
	has; one that strands GPUs only by the share that *DefCpuPerGPU* or
	*DefMemPerGPU* gives; and one that strands GPUs by memory in a partition with
	*OverSubscribe=FORCE*. Under *reserve*, run *gpufence setup* again, as the
	share may change.

*exempt_users*, *exempt_accounts*, *exempt_qos*, *exempt_reservations*
	Whose jobs the policy leaves alone, by name.

## [idle]

A time is a number with *s*, *m*, *h* or *d*.

*after* = 1h
	How long a job may leave a GPU unused before the GPU is idle, and the job is
	told so. Or *never*.

*cancel* = no
	Whether a job on one node is cancelled when all its GPUs are idle. It is
	warned first. An open GPU whose use cannot be measured is never idle.

*grace* = 30m
	The time from that warning to the cancelling.

*exempt_users*, *exempt_accounts*, *exempt_qos*, *exempt_partitions*, *exempt_reservations*
	Whose jobs are not cancelled, by name. They are still reported and told.

## [shards]

*cancel* = no
	Whether a job is cancelled, after a warning, for taking more of a card's
	memory than its shards stand for.

*grace* = 2m
	The time that it has to free the rest.

*exempt_users*, *exempt_accounts*, *exempt_qos*, *exempt_partitions*, *exempt_reservations*
	As under [idle].

## [health]

*drain* = no
	Whether *gpufence health* drains a node on an error, and resumes it when the
	error has gone.

*rules*
	The rules whose errors drain. By default, all.

*max_drained* = 10%
	How many nodes it may keep drained at once: a number, or a share of the GPU
	nodes.

## [docker]

*engine*
	The engine's socket. Setting it turns the guard on.

*user* = nobody
	The account that parses users' requests.

*runtime*
	The runtime that gpufence's hands over to. By default it is the first that is
	installed of nvidia-container-runtime, runc and crun. crun needs cgroup v2: under
	v1 it cannot start a container in a job with ConstrainDevices=yes.

*id_range* = 2147483648-4294901759
	The uids and gids that are reserved for containers. Each user gets 65536 of
	them, from a multiple of 65536. No account, here or on a file server, may have
	one. Set the same range on all nodes.

*disk_per_user* = 25%
	How much of the engine's disk each user's containers, logs, volumes and
	images may take: a share of its file system, or a size such as 200G.

*keep_days* = 7
	For how many days a container without *--rm* is kept after its job, for
	*docker cp* and *docker logs*. With 0 it is removed with the job.

*build* = yes
	Whether users may run *docker build*. A build has a user namespace in which
	it may mount, even where the node denies users such namespaces.

*host_network* = no
	Whether containers may have *--network host*.

*infiniband* = no
	Whether they may have *--device /dev/infiniband*.

# EXAMPLE

```
[share]
cpus_per_gpu = 4

[silence]
docker-group = dev[1-2]

[gpus]
set_aside = 0000:65:00.0@viz[1-4]

[fence]
mode = enforce
```

# SEE ALSO

*gpufence*(1), *gpufenced*(8)
