#include "rules/check.h"

const GfRule gf_rules[] = {
    {
        .name = "config-invalid",
        .run = gf_rule_config_invalid,
        .scope = GF_SCOPE_FILES,
        .uses = GF_NEEDS_SLURM_CONF | GF_NEEDS_GRES_CONF | GF_NEEDS_CGROUP_CONF,
        .summary = "Slurm will refuse a line of slurm.conf, gres.conf or cgroup.conf",
        .story =
            "An unknown key, word or plugin, settings that clash, stray text, a missing or looping "
            "Include, "
            "or a repeated node stops the daemons at their next start or reconfigure. Those that "
            "run now carry on, so the mistake can lie unseen for weeks. Where the release is "
            "known, keys that it does not have count too. The rest of the file is still audited.",
        .fix = "Correct the line. Where a key is plainly misspelt, `gpufence check --diff` has the "
               "change.",
    },
    {
        .name = "devices-unconstrained",
        .run = gf_rule_devices_unconstrained,
        .needs = GF_NEEDS_SLURM_CONF,
        .summary = "any job can open every GPU on its node",
        .story =
            "Slurm denies a job other GPUs only if TaskPlugin lists task/cgroup and cgroup.conf "
            "has ConstrainDevices=yes. Neither is the default. Jobs that ask for a GPU still look "
            "confined, because CUDA_VISIBLE_DEVICES is set for them. A job that asks for none, or "
            "unsets the variable, sees every GPU and can run others out of memory.",
        .fix = "Set both, and restart slurmctld and slurmd, when no unfenced GPU job runs: Slurm "
               "puts its filter on the whole job at each new step. `gpufence setup enforce` waits "
               "for that. New jobs see their GPUs numbered from 0.",
    },
    {
        .name = "gpu-unmanaged",
        .run = gf_rule_gpu_unmanaged,
        .needs = GF_NEEDS_SLURM_CONF | GF_NEEDS_GRES_CONF,
        .uses = GF_NEEDS_GPU_LIST,
        .summary = "a node has a GPU that Slurm does not manage, so it is open to every job",
        .story = "Slurm's device filter allows everything but the GPUs on its list. A card that is "
                 "in the hardware or in gres.conf, but past slurm.conf's count, is on no list. The "
                 "node stays in service and at most one line is logged. The open card is often not "
                 "the one that its number suggests, so the finding gives its UUID and PCI address.",
        .fix =
            "Drain the node first: Slurm kills a node's GPU jobs when its GPU count changes. Then "
            "raise Gres=, list the card in gres.conf unless AutoDetect finds it, and restart "
            "slurmctld and slurmd. A display card can be set aside in gpufence.conf instead.",
    },
    {
        .name = "gpu-missing",
        .run = gf_rule_gpu_missing,
        .needs = GF_NEEDS_SLURM_CONF | GF_NEEDS_GRES_CONF,
        .uses = GF_NEEDS_GPU_LIST,
        .summary = "slurm.conf declares more GPUs than gres.conf or the hardware has",
        .story =
            "slurmd reports the GPUs for which it has a device file. If they are too few the "
            "controller marks the node invalid, and if a listed file does not exist slurmd does "
            "not start. Where gres.conf may be one host's own copy, the finding is a warning.",
        .fix = "Restore the card, its driver or its gres.conf line. To run without it, drain the "
               "node, lower the count in both files, and restart slurmctld and slurmd.",
    },
    {
        .name = "gpu-unregistered",
        .run = gf_rule_gpu_unregistered,
        .needs = GF_NEEDS_SLURM_CONF | GF_NEEDS_GRES_CONF,
        .summary = "a dynamic node registered with no GPU, though gres.conf lists or detects some",
        .story =
            "A dynamic node has the GPUs that its `slurmd --conf` gives in Gres=. Before Slurm "
            "26.05, AutoDetect does not add to them. The node then serves as a plain node, and "
            "every job on it can open its GPUs. It is an error if gres.conf names the node, or "
            "lists GPUs that no node has. It is a warning if no node has GPUs, or one with as many "
            "CPUs does. Otherwise the node may well have none, and it is a note.",
        .fix = "List gpu in GresTypes, and add Gres= to slurmd --conf. Run `scontrol delete "
               "nodename=NAME` before slurmd starts again, as the controller keeps a node's first "
               "line. Silence the rule for nodes without GPUs.",
    },
    {
        .name = "gpu-count-odd",
        .run = gf_rule_gpu_count_odd,
        .scope = GF_SCOPE_FILES,
        .needs = GF_NEEDS_SLURM_CONF,
        .summary = "a node declares fewer GPUs than the nodes like it",
        .story = "A count is often lowered while a card is broken, and left so after the repair. "
                 "The card is then open to every job. Nodes are alike if they have the same GPU "
                 "type and CPUs, and about the same memory. The odd ones are at most half as many "
                 "as the others, and lack one GPU or at most a quarter. A node whose hardware was "
                 "looked at is left to gpu-unmanaged.",
        .fix = "Run `gpufence check` on the node, which compares the count with the hardware. If "
               "the card is really gone, silence the rule for that node.",
    },
    {
        .name = "node-out-of-service",
        .run = gf_rule_node_out_of_service,
        .scope = GF_SCOPE_RECORDS,
        .needs = GF_NEEDS_CLUSTER,
        .summary = "a GPU node is drained, down or invalid",
        .story =
            "The rule quotes the node's Reason. Where Slurm refused the node for its GPUs, cores, "
            "sockets or memory, it is an error, and names the line at fault. Slurm's other "
            "reasons, such as Not responding and Kill task failed, are warnings. What an "
            "administrator or a script wrote is a note. `gpufence health` passes over this rule.",
        .fix = "Correct the line or the hardware, and restart slurmctld and slurmd. Then run "
               "`scontrol update nodename=NAME state=resume`, as a drained node does not return by "
               "itself.",
    },
    {
        .name = "gpu-double-booked",
        .run = gf_rule_gpu_double_booked,
        .needs = GF_NEEDS_CLUSTER,
        .summary = "one GPU is given to two jobs",
        .story = "Only the scheduler keeps a GPU's shards and the whole GPU apart; the node checks "
                 "nothing. The rule compares the running jobs' device indexes. A node's own record "
                 "proves it too when every GPU is taken whole and a shard is in use.",
        .fix = "Requeue the later job. Before Slurm 23.11.5 it will happen again: upgrade, or "
               "offer shards and whole GPUs on different nodes.",
    },
    {
        .name = "container-escaped",
        .run = gf_rule_container_escaped,
        .needs = GF_NEEDS_NODE,
        .summary = "a container uses a GPU outside any running job",
        .story = "A container's parent is the engine, not the job that ran `docker run`. It lands "
                 "outside the job's cgroup, reaches any GPU, core and amount of memory, and lives "
                 "on after scancel. Rootless Podman does the same under a systemd user manager. "
                 "The rule goes by the holder's cgroup, and names the jobs whose GPUs it holds. "
                 "It is an error if the container computes, a warning if that is not known, and a "
                 "note if it only has the file open.",
        .fix = "Stop the container. Turn on the Docker guard ([docker] engine in gpufence.conf), "
               "or offer Apptainer or enroot: with each, containers stay inside the job. List "
               "monitors under [holders].",
    },
    {
        .name = "gpu-trespass",
        .run = gf_rule_gpu_trespass,
        .needs = GF_NEEDS_NODE,
        .summary = "a process uses a GPU that Slurm did not give it",
        .story =
            "The process is in a job that has other GPUs or none, in a login, or in a service. Its "
            "job is taken from its cgroup, never from its name or environment. NVML and ROCm open "
            "every GPU that they can, so the driver is asked who computes. That is an error, and "
            "a warning for root outside a job. If the driver does not say, it is a warning. An "
            "open file alone is a note outside jobs, and nothing in one. Driver daemons and "
            "monitors are expected.",
        .fix = "End the process, and close the way in: see devices-unconstrained, gpu-unmanaged "
               "and ssh-outside-job.",
    },
    {
        .name = "process-leftover",
        .run = gf_rule_process_leftover,
        .needs = GF_NEEDS_NODE,
        .summary = "a process has outlived its job, and still uses a GPU",
        .story = "Its cgroup names a job that has ended, or it has slipped out of all jobs and "
                 "holds a GPU that Slurm calls free. The next job on that GPU finds its memory "
                 "taken. A process in state D is stuck in the kernel, most often in the GPU driver "
                 "or on a dead file server. It is an error if the process computes, a warning if "
                 "that is not known, and a note if it only has the file open.",
        .fix = "Kill it; in state D, drain and reboot the node. ProctrackType=proctrack/cgroup "
               "lets Slurm find every process of a job.",
    },
    {
        .name = "gpu-idle",
        .run = gf_rule_gpu_idle,
        .needs = GF_NEEDS_NODE,
        .summary = "a job has a GPU, and does not use it",
        .story =
            "The job has not opened the GPU, has closed it again, or has given it no work, for "
            "as long as `after` under [idle] in gpufence.conf says: by default an hour. "
            "gpufenced measures that for each GPU of a job, and tells the job's owner. An "
            "open GPU whose use cannot be measured is never idle.",
        .fix = "Ask the owner to end the job, or to ask for fewer GPUs. `cancel = yes` under "
               "[idle] cancels a job whose GPUs are all idle, after a warning.",
    },
    {
        .name = "shard-over-memory",
        .run = gf_rule_shard_over_memory,
        .needs = GF_NEEDS_NODE,
        .summary = "a job with shards takes more than its part of the card's memory",
        .story = "Slurm counts shards, and limits nothing. A job with one of a card's four shards "
                 "can take all its memory, and the other three jobs then fail. gpufenced adds up "
                 "the memory of each job's processes on NVIDIA's cards, and tells the job's owner.",
        .fix = "Ask the owner to request more shards. `cancel = yes` under [shards] cancels such a "
               "job, after a warning.",
    },
    {
        .name = "gpu-stranded",
        .run = gf_rule_gpu_stranded,
        .scope = GF_SCOPE_RECORDS,
        .needs = GF_NEEDS_CLUSTER,
        .summary = "idle GPUs cannot be scheduled, for want of CPUs or memory",
        .story = "A GPU is usable only with a share of CPUs and memory: what gpufence.conf "
                 "says, else its partition's DefCpuPerGPU and DefMemPerGPU, else 2 CPUs and 4G. "
                 "A node's stranded GPUs are its free GPUs, less "
                 "those that its free CPUs and memory can still give a share. The jobs named hold "
                 "more than their own GPUs' shares. Down and drained nodes are left out. "
                 "GPUs that came with --exclusive to a job that asked for fewer get a note.",
        .fix =
            "Have jobs ask for CPUs and memory in proportion to their GPUs, and set DefCpuPerGPU "
            "and DefMemPerGPU. The submit policy warns of jobs that strand GPUs, refuses them, or "
            "keeps "
            "each GPU's share for it. From Slurm 24.05, RestrictedCoresPerGPU keeps cores too.",
    },
    {
        .name = "reserve-unwired",
        .run = gf_rule_reserve_unwired,
        .scope = GF_SCOPE_FILES,
        .needs = GF_NEEDS_SLURM_CONF,
        .summary = "slurm.conf lacks a line that a reservation of cores for GPUs needs",
        .story = "With stranding = reserve, each node declares as sparecpu and sparemem what its "
                 "GPUs' shares leave over. Until then the plugin only warns. With that scheme, and "
                 "with Slurm's own RestrictedCoresPerGPU, a job that waits for cores makes the "
                 "backfill scheduler keep its whole node, which can idle more GPUs than no "
                 "reservation would. Without DefCpuPerGPU, a job that names no CPUs gets one, and "
                 "the rest of its GPUs' shares sits idle.",
        .fix = "Apply the lines that `gpufence setup` prints, and restart slurmctld and slurmd.",
    },
    {
        .name = "reserve-undercharged",
        .run = gf_rule_reserve_undercharged,
        .scope = GF_SCOPE_RECORDS,
        .needs = GF_NEEDS_SLURM_CONF | GF_NEEDS_CLUSTER,
        .summary = "a running job holds more CPUs or memory than it was charged for",
        .story = "A charge is worked out at submission, and the reservation holds only if it "
                 "covers what Slurm then gives. A job can hold more if it was submitted before "
                 "the policy, if an administrator resized it, or if a later submit plugin changed "
                 "it. Jobs that are exempt, or in a partition that does not reserve, are passed "
                 "over.",
        .fix = "List gpufence last in JobSubmitPlugins. The job does no harm once it has ended. If "
               "none of those causes fits, please report its options.",
    },
    {
        .name = "gpu-socket-starved",
        .run = gf_rule_gpu_socket_starved,
        .needs = GF_NEEDS_CLUSTER,
        .summary = "an idle GPU has no free core on its own socket",
        .story = "The node has free cores, but all on another socket. A job with "
                 "--gres-flags=enforce-binding cannot use that GPU, and any other reaches it "
                 "across the link between the sockets. A GPU's socket comes from Cores= in "
                 "gres.conf, the hardware, or the controller.",
        .fix = "Submit with --gres-flags=disable-binding where speed matters less than waiting, or "
               "set RestrictedCoresPerGPU from Slurm 24.05.",
    },
    {
        .name = "slurm-known-defect",
        .run = gf_rule_slurm_known_defect,
        .uses = GF_NEEDS_SLURM_CONF,
        .summary = "this Slurm release has a defect in GPU isolation that these nodes are open to",
        .story =
            "Slurm's change log records defects that give a GPU out twice or confine a job to the "
            "wrong device. The rule reports one only where the nodes have what it takes, such as "
            "shards or MIG. A distribution may have fixed it without changing the release number.",
        .fix = "Upgrade to the release that the finding names.",
    },
    {
        .name = "default-too-large",
        .run = gf_rule_default_too_large,
        .uses = GF_NEEDS_CGROUP_CONF,
        .scope = GF_SCOPE_FILES,
        .needs = GF_NEEDS_SLURM_CONF,
        .never_drains = TRUE,
        .summary = "a job that asks only for a GPU gets more than a node has, or a limit allows",
        .story =
            "The rule works out what `srun --gres=gpu:1` gets in each partition, from DefMemPer* "
            "and DefCpuPerGPU, in whole cores, sockets or nodes. It compares that with each GPU "
            "node, MaxMemPer* and MaxCPUsPer*. Slurm refuses such a job with \"Requested node "
            "configuration is not available\", or leaves it pending. A maximum is no default: "
            "without one the job asks for all of a node's memory. It is an error if a default "
            "fits no GPU node of the partition, and otherwise a warning.",
        .fix = "Lower the default, or give the partition one of its own.",
    },
    {
        .name = "memory-undeclared",
        .run = gf_rule_memory_undeclared,
        .scope = GF_SCOPE_FILES,
        .needs = GF_NEEDS_SLURM_CONF,
        .never_drains = TRUE,
        .summary = "a GPU node has no RealMemory, so Slurm takes it to have 1 MiB",
        .story =
            "Slurm goes by slurm.conf, not by what the node has. It refuses each job that asks "
            "for memory, even where it does not schedule memory. It is an error if a default "
            "makes every job ask, or if a cgroup holds jobs to that 1 MiB.",
        .fix = "Set RealMemory a little below what `slurmd -C` prints on the node, and restart "
               "slurmctld and slurmd.",
    },
    {
        .name = "default-takes-node",
        .run = gf_rule_default_takes_node,
        .scope = GF_SCOPE_FILES,
        .needs = GF_NEEDS_SLURM_CONF,
        .summary = "a job that asks only for a GPU leaves no room on its node for a second",
        .story =
            "Where memory is scheduled and no DefMemPer* is set, a job without --mem gets all "
            "of a node's memory. The other GPUs sit idle, and jobs wait with Reason=Resources. "
            "A default of more than half of the node's memory or CPUs does the same, as do "
            "CR_Socket on a node of one socket, and a NodeName line that gives no CPUs.",
        .fix = "Set DefMemPerCPU or DefMemPerGPU to at most the node's memory divided by its CPUs "
               "or GPUs. Tell users first: a job that needs more must then ask for it.",
    },
    {
        .name = "partition-exclusive",
        .run = gf_rule_partition_exclusive,
        .scope = GF_SCOPE_FILES,
        .uses = GF_NEEDS_SLURM_CONF,
        .summary = "a partition gives each job whole nodes, however few GPUs it asks for",
        .story = "OverSubscribe=EXCLUSIVE does so, as do its old spelling Shared=EXCLUSIVE, "
                 "Exclusive=NODE, Exclusive=TOPO and ExclusiveTopo=YES. So does select/linear, "
                 "which is the default before Slurm 23.11. It is a note if another partition "
                 "shares the same nodes out, or if a node is kept only for one user at a time.",
        .fix = "Set OverSubscribe=NO and SelectType=select/cons_tres. A job can still ask for "
               "--exclusive. If whole nodes are meant, silence the rule in gpufence.conf.",
    },
    {
        .name = "shared-cores-harmful",
        .run = gf_rule_shared_cores_harmful,
        .scope = GF_SCOPE_FILES,
        .uses = GF_NEEDS_SLURM_CONF,
        .summary = "OverSubscribe=FORCE on GPU nodes clashes with another setting",
        .story =
            "Slurm books cores for each FORCE partition apart, so on a node in several their "
            "jobs add up. It never puts a job with shared cores on a node with a job of a "
            "partition without FORCE, so either keeps the other off the free GPUs. Gang "
            "scheduling suspends the jobs on a core in turn, and their GPUs are idle meanwhile. "
            "Where memory is not counted, the added jobs can run a node out of it. `stranding = "
            "reserve` stops working. Preemption by QOS gets a note, as a job that lacks only "
            "cores then shares them, and preempts nothing.",
        .fix =
            "Remove the other setting, as the finding says, or stop sharing with `gpufence setup "
            "--unshare-cores PARTITION --apply`.",
    },
    {
        .name = "shared-cores-no-grace",
        .run = gf_rule_shared_cores_no_grace,
        .scope = GF_SCOPE_FILES,
        .needs = GF_NEEDS_SLURM_CONF,
        .summary = "jobs that shared cores slow down are killed at their time limits",
        .story =
            "Under OverSubscribe=FORCE, jobs that use the same core slow each other, and their "
            "time limits run on. The rule fires where a partition with GPU nodes shares "
            "cores, and neither it nor the cluster has an OverTimeLimit.",
        .fix =
            "Set OverTimeLimit on the partition, in minutes. One as long as MaxTime spares every "
            "job that is slowed twofold, but any job may then run that much past its limit.",
    },
    {
        .name = "shared-cores-uneven",
        .run = gf_rule_shared_cores_uneven,
        .needs = GF_NEEDS_NODE | GF_NEEDS_SLURM_CONF,
        .summary = "a wide job gets far less than half of the cores that it shares",
        .story =
            "Under cgroup v2, and under v1 with jobacct_gather/cgroup, each job has the same CPU "
            "weight, which the kernel spreads over its cores. A job of 20 CPUs then gets 1/21 of a "
            "core that it shares with a job of one, and can outlast any grace. The rule fires on a "
            "GPU node that shares cores, unless gpufence's plugin weighs its jobs by their CPUs.",
        .fix = "Set ConstrainCores=yes, and run `gpufence setup watch`; or stop sharing with "
               "`gpufence setup --unshare-cores PARTITION --apply`.",
    },
    {
        .name = "gpu-no-consume",
        .run = gf_rule_gpu_no_consume,
        .scope = GF_SCOPE_FILES,
        .needs = GF_NEEDS_SLURM_CONF,
        .summary = "GPUs are declared no_consume, so more GPU jobs start than there are GPUs",
        .story = "Slurm never counts such a GRES as used. Jobs keep starting, and those for which "
                 "no device is left get an empty IDX and no GPU.",
        .fix = "Remove no_consume. To let jobs share a GPU, use shards.",
    },
    {
        .name = "gpu-unreachable",
        .run = gf_rule_gpu_unreachable,
        .scope = GF_SCOPE_FILES,
        .needs = GF_NEEDS_SLURM_CONF,
        .summary = "slurm.conf keeps ordinary jobs off a GPU node",
        .story = "The node is in no partition, or is declared DOWN, DRAIN, FAIL or FUTURE. Or each "
                 "of its partitions is not UP, is for root or reservations only, or has a node "
                 "limit that no job can meet. That may be meant, so it is a note, unless it holds "
                 "for every GPU node. An only partition that is not the default is a warning too.",
        .fix = "Put the node in a partition that is open, and run `scontrol reconfigure`.",
    },
    {
        .name = "cores-unconstrained",
        .run = gf_rule_cores_unconstrained,
        .needs = GF_NEEDS_SLURM_CONF,
        .summary = "a job on a GPU node can run on cores that it was not given",
        .story = "task/affinity only sets a mask, which any process can widen. One job's data "
                 "loaders can then starve the cores that feed another job's GPU.",
        .fix = "Add task/cgroup to TaskPlugin, set ConstrainCores=yes, and restart slurmctld and "
               "slurmd.",
    },
    {
        .name = "memory-unconstrained",
        .run = gf_rule_memory_unconstrained,
        .needs = GF_NEEDS_SLURM_CONF,
        .summary = "a job on a GPU node can take more memory than it was given",
        .story = "When the node runs out, the kernel kills whichever process it likes, often "
                 "another user's.",
        .fix = "Add task/cgroup to TaskPlugin, set ConstrainRAMSpace=yes, and restart slurmctld "
               "and slurmd. Tell users first: a job that passes its request is then killed.",
    },
    {
        .name = "memory-unscheduled",
        .run = gf_rule_memory_unscheduled,
        .needs = GF_NEEDS_SLURM_CONF,
        .summary = "the scheduler does not count memory",
        .story =
            "Without _Memory in SelectTypeParameters, Slurm puts jobs on a node whatever their "
            "requests add up to. Each may keep to its limit, and the node still run out.",
        .fix = "Use CR_Core_Memory or CR_CPU_Memory. Set DefMemPerCPU too, or a job that names no "
               "amount takes all of a node's memory.",
    },
    {
        .name = "jobs-untracked",
        .run = gf_rule_jobs_untracked,
        .needs = GF_NEEDS_SLURM_CONF,
        .summary = "Slurm can lose track of a job's processes",
        .story =
            "proctrack/pgid and proctrack/linuxproc follow process groups and parents, so they "
            "miss a process that detaches itself. It survives the job, with the GPU open.",
        .fix = "Set ProctrackType=proctrack/cgroup, and restart slurmd while the node has no jobs.",
    },
    {
        .name = "partition-open",
        .run = gf_rule_partition_open,
        .scope = GF_SCOPE_FILES,
        .needs = GF_NEEDS_SLURM_CONF,
        .summary = "a partition of GPU nodes accepts jobs that ask for no GPU",
        .story = "Such jobs take the cores and memory that the GPUs need, and without device "
                 "confinement can use the GPUs as well. A partition that also has plain nodes is "
                 "not reported.",
        .fix = "If such jobs belong elsewhere, give the partition a QOS with "
               "MinTRESPerJob=gres/gpu=1, or set no_gpu = reject for the submit policy.",
    },
    {
        .name = "gres-type-unlisted",
        .run = gf_rule_gres_type_unlisted,
        .needs = GF_NEEDS_SLURM_CONF,
        .summary = "a node declares gpu, shard or mps, and GresTypes does not list it",
        .story = "Slurm manages only the GRES that GresTypes names. It drops the others from Gres= "
                 "and gres.conf, so those GPUs can be neither requested nor confined.",
        .fix = "Add the name to GresTypes, and restart slurmctld and slurmd.",
    },
    {
        .name = "gres-type-mismatch",
        .run = gf_rule_gres_type_mismatch,
        .needs = GF_NEEDS_SLURM_CONF | GF_NEEDS_GRES_CONF,
        .uses = GF_NEEDS_GPU_LIST,
        .summary = "slurm.conf's GPU types match neither gres.conf nor the hardware",
        .story = "A typed entry in slurm.conf takes only gres.conf lines with the same Type. Under "
                 "AutoDetect it takes GPUs whose model name contains the type. GPUs that match "
                 "nothing are dropped, and the node is invalid.",
        .fix = "Spell the type alike in both files, or under AutoDetect choose a part of the "
               "model's name.",
    },
    {
        .name = "gres-without-file",
        .run = gf_rule_gres_without_file,
        .needs = GF_NEEDS_SLURM_CONF | GF_NEEDS_GRES_CONF,
        .summary = "gres.conf counts GPUs but names no device files",
        .story = "Slurm confines and exports a GPU by its file. With AutoDetect off, it discards a "
                 "GPU that has none, and the node is invalid.",
        .fix = "Add File= to the line, or turn AutoDetect on.",
    },
    {
        .name = "gres-unknown-node",
        .run = gf_rule_gres_unknown_node,
        .scope = GF_SCOPE_FILES,
        .needs = GF_NEEDS_SLURM_CONF | GF_NEEDS_GRES_CONF,
        .summary = "gres.conf has lines for nodes that slurm.conf does not declare",
        .story = "Such a line is never used. Often it spells the host's name where slurm.conf has "
                 "another NodeName, and the real node is left without its GPUs.",
        .fix = "Use the NodeName of slurm.conf, or remove the line.",
    },
    {
        .name = "gres-duplicate-file",
        .run = gf_rule_gres_duplicate_file,
        .needs = GF_NEEDS_SLURM_CONF | GF_NEEDS_GRES_CONF,
        .summary = "one device file is listed twice for a node",
        .story = "Slurm counts the card as two GPUs. It either refuses the node's GRES or gives "
                 "the card to two jobs. A Name= line applies to every node, also to one that has "
                 "NodeName= lines of its own.",
        .fix = "List each device once. To let jobs share a GPU, use shards.",
    },
    {
        .name = "gres-cores-wrong",
        .run = gf_rule_gres_cores_wrong,
        .needs = GF_NEEDS_SLURM_CONF | GF_NEEDS_GRES_CONF,
        .summary = "Cores= has thread numbers, or covers part of a socket",
        .story = "Cores= takes Slurm's own core numbers, from 0 to sockets times cores less one. "
                 "`nvidia-smi topo -m` prints the kernel's thread numbers, which run higher and "
                 "make the node invalid. Part of a socket narrows the cores that a GPU's jobs can "
                 "get, and Slurm 24.11 and later refuse it.",
        .fix = "List all the cores of the GPU's socket, or leave Cores= out.",
    },
    {
        .name = "gpu-affinity-wrong",
        .run = gf_rule_gpu_affinity_wrong,
        .uses = GF_NEEDS_GPU_LIST,
        .needs = GF_NEEDS_SLURM_CONF | GF_NEEDS_GRES_CONF,
        .never_drains = TRUE,
        .summary =
            "the cores near a GPU are part of a socket, or too few for RestrictedCoresPerGPU",
        .story = "AutoDetect ties a GPU to the cores of its NUMA node. With several of those in a "
                 "socket, as on AMD's processors, that is part of a socket: it limits the GPU's "
                 "jobs, and from Slurm 24.11 makes the node invalid. The rule reads the GPU's "
                 "local_cpulist on the node. RestrictedCoresPerGPU makes a node invalid too, "
                 "unless each GPU is tied to enough cores of its own.",
        .fix =
            "Set SlurmdParameters=l3cache_as_socket or numa_node_as_socket, and declare the "
            "sockets that `slurmd -C` then prints. Or set AutoDetect=off, and list each GPU with "
            "File= and the Cores= of its whole socket.",
    },
    {
        .name = "cgroup-plugin-wrong",
        .run = gf_rule_cgroup_plugin_wrong,
        .needs = GF_NEEDS_NODE,
        .never_drains = TRUE,
        .summary = "CgroupPlugin names another version of cgroups than the node has",
        .story = "slurmd then ends as it starts. This often follows an upgrade of the operating "
                 "system, as newer ones boot with cgroup v2.",
        .fix = "Set CgroupPlugin=autodetect in cgroup.conf, and restart slurmd.",
    },
    {
        .name = "mig-files-wrong",
        .run = gf_rule_mig_files_wrong,
        .scope = GF_SCOPE_FILES,
        .needs = GF_NEEDS_GRES_CONF,
        .summary = "gres.conf gives a MIG instance the wrong files",
        .story = "A MIG instance is three files: its GPU, and the capabilities of its GPU instance "
                 "and its compute instance. A capability's minor number says which GPU and "
                 "instance it belongs to, so the rule can tell a slip from the file alone.",
        .fix = "Use AutoDetect=nvml, or MultipleFiles= with the minors in "
               "/proc/driver/nvidia-caps/mig-minors.",
    },
    {
        .name = "mig-layout-changed",
        .run = gf_rule_mig_layout_changed,
        .needs = GF_NEEDS_NODE | GF_NEEDS_GRES_CONF,
        .summary = "a GPU's MIG instances are not those that Slurm has",
        .story = "Instances vanish at a reboot or a driver reload, and come back with other "
                 "capability files if they are made in another order. Jobs are then confined to "
                 "files that lead nowhere, or given a whole GPU that is cut up.",
        .fix = "Drain the node. Then restore the layout, or describe the new one in both files and "
               "restart slurmctld and slurmd.",
    },
    {
        .name = "shard-mismatch",
        .run = gf_rule_shard_mismatch,
        .needs = GF_NEEDS_SLURM_CONF | GF_NEEDS_GRES_CONF,
        .summary = "a node's shards or MPS slices do not fit its GPUs",
        .story = "Shards and MPS slices are parts of GPUs that Slurm manages. A total that differs "
                 "between the files, a File= that is on no GPU line, or a node without GPUs leaves "
                 "some of them on no device.",
        .fix = "Give the same total in both files, or leave the line out of gres.conf to spread "
               "slurm.conf's count evenly.",
    },
    {
        .name = "autodetect-unavailable",
        .run = gf_rule_autodetect_unavailable,
        .needs = GF_NEEDS_NODE | GF_NEEDS_GRES_CONF,
        .summary = "gres.conf asks for an AutoDetect that this Slurm was built without",
        .story = "Distributions often build Slurm without NVML. slurmd then logs one line and "
                 "detects nothing, so the node has only the GPUs that gres.conf lists by file.",
        .fix = "Install the plugin, use AutoDetect=nvidia from Slurm 24.11, or list the files.",
    },
    {
        .name = "fake-gpus",
        .run = gf_rule_fake_gpus,
        .scope = GF_SCOPE_FILES,
        .needs = GF_NEEDS_SLURM_CONF,
        .summary = "fake_gpus.conf replaces GPU detection",
        .story = "Slurm's tests use this file. While it lies beside slurm.conf, slurmd takes its "
                 "lines for the hardware.",
        .fix = "Remove the file, and restart slurmd.",
    },
    {
        .name = "gpu-off-bus",
        .run = gf_rule_gpu_off_bus,
        .needs = GF_NEEDS_NODE,
        .uses = GF_NEEDS_GPU_LIST,
        .summary = "a GPU has fallen off the PCI bus, or the driver has not taken it",
        .story = "The driver lists a card that the bus no longer has or that does not answer, or "
                 "the bus has an NVIDIA card with no driver. Slurm goes on handing the card out "
                 "until slurmd restarts, and each of those jobs fails.",
        .fix = "Drain the node, and look in the kernel's log for Xid 79. A power cycle often "
               "brings the card back; if it falls off again, have it looked at.",
    },
    {
        .name = "gpu-numbers-differ",
        .run = gf_rule_gpu_numbers_differ,
        .needs = GF_NEEDS_NODE,
        .uses = GF_NEEDS_GPU_LIST,
        .summary = "a GPU's IDX, device minor and nvidia-smi index are not the same",
        .story = "IDX is a position in slurmd's list, the minor follows the order in which the "
                 "driver probed, and nvidia-smi counts by PCI address; inside a confined job it "
                 "counts from 0 again. People and scripts then act on the wrong card. Without "
                 "device confinement it is worse: a job gets its IDX as CUDA_VISIBLE_DEVICES, and "
                 "CUDA reads that as another card.",
        .fix = "Name GPUs by UUID or PCI address, from `gpufence who`. With AutoDetect=nvml, IDX "
               "follows nvidia-smi's order.",
    },
    {
        .name = "docker-group",
        .run = gf_rule_docker_group,
        .needs = GF_NEEDS_NODE,
        .summary = "users can reach the root Docker engine",
        .story = "A member of the docker group can start a container with every GPU and the host's "
                 "files, as root and outside any job. The rule does not say that anyone has: "
                 "container-escaped does.",
        .fix =
            "Keep job users out of the group, and offer them the Docker guard ([docker] engine in "
            "gpufence.conf), Apptainer or enroot.",
    },
    {
        .name = "container-daemon-shared",
        .run = gf_rule_container_daemon_shared,
        .needs = GF_NEEDS_NODE | GF_NEEDS_CLUSTER,
        .summary = "two jobs of one user share a rootless container daemon",
        .story = "Rootless Docker, and Podman's service, listen on one socket per user. Containers "
                 "descend from that daemon, so a second job's containers get the first job's GPUs, "
                 "and die with it. If the daemon is outside all jobs, so are they.",
        .fix = "Start a daemon in each job, with its own XDG_RUNTIME_DIR, data folder and "
               "DOCKER_HOST.",
    },
    {
        .name = "container-leaves-job",
        .run = gf_rule_container_leaves_job,
        .needs = GF_NEEDS_NODE,
        .summary = "Podman or Apptainer is set up to take containers out of their jobs",
        .story = "Under cgroup v2 both ask the user's own systemd for a cgroup: Podman always, "
                 "whatever its cgroup_manager, and Apptainer for an instance or a container with "
                 "limits. That cgroup is in user.slice, so the container has none of the job's "
                 "limits, and outlives the job. It can open every GPU; behind the fence, none. The "
                 "rule needs pam_systemd in sshd's stack, or a user who lingers. It finds the "
                 "programs in /usr, /usr/local and on PATH.",
        .fix = "Run `systemctl mask user@.service` on the compute nodes. For Apptainer alone, "
               "`systemd cgroups = no` in apptainer.conf is enough.",
    },
    {
        .name = "ssh-outside-job",
        .run = gf_rule_ssh_outside_job,
        .needs = GF_NEEDS_NODE,
        .summary = "an ssh session on a GPU node is not confined to the user's job",
        .story = "pam_slurm_adopt moves a session into the user's job. It needs "
                 "PrologFlags=Contain, and pam_systemd undoes it by moving the session on to "
                 "user.slice, where every GPU is open.",
        .fix = "Load pam_slurm_adopt for sshd, remove pam_systemd from that stack, and set "
               "PrologFlags=Contain.",
    },
    {
        .name = "audit-confined",
        .run = gf_rule_audit_confined,
        .needs = GF_NEEDS_NODE,
        .summary = "gpufence itself is running inside a job",
        .story = "An administrator with a job on the node is adopted into it at login, and sudo "
                 "does not leave the cgroup. nvidia-smi and NVML then show only that job's GPUs, "
                 "from 0. gpufence's own list of GPUs and holders is not affected.",
        .fix = "Log in as root, or as an account with no job on the node.",
    },
    {
        .name = "slurmd-not-delegated",
        .run = gf_rule_slurmd_not_delegated,
        .needs = GF_NEEDS_NODE,
        .summary = "systemd may rewrite Slurm's cgroups",
        .story = "Without Delegate=yes, systemd takes the processes that slurmd started for its "
                 "own to arrange. A daemon-reload can then move running jobs out of their cgroups. "
                 "The rule reads the unit file and its drop-ins.",
        .fix = "Add Delegate=yes under [Service] with `systemctl edit slurmd`, and restart slurmd.",
    },
    {
        .name = "fence-incomplete",
        .run = gf_rule_fence_incomplete,
        .needs = GF_NEEDS_NODE,
        .summary = "the fence does less than its mode says",
        .story =
            "The fence never costs a job its GPU. Where it cannot be sure of a job's GPUs, it "
            "leaves the job to Slurm's own filter; and a GPU job that started before `fence "
            "enforce` stays unfenced, if closing other GPUs would shift CUDA's numbering. The "
            "rule also fires if slurmd does not load the plugin, or the mode is below the one set.",
        .fix =
            "`gpufence fence log` gives the cause for each job. A job's gap closes when it ends.",
    },
    {
        .name = "plugin-unloadable",
        .run = gf_rule_plugin_unloadable,
        .summary = "Slurm's files name a plugin of gpufence's that Slurm cannot load",
        .story = "Each plugin works only in the series of Slurm that it was built for. In another, "
                 "jobs run unfenced and the submit policy accepts them all. slurmctld stops at its "
                 "next restart or reconfigure if a submit plugin is missing. The rule compares the "
                 "plugins with the Slurm that is on this machine's disk, so run it on each "
                 "controller. Slurm also refuses slurm.conf wherever a folder of PluginDir is "
                 "missing.",
        .fix = "Install gpufence as built for that release, or run `gpufence setup --remove`.",
    },
    {
        .name = "config-not-applied",
        .run = gf_rule_config_not_applied,
        .needs = GF_NEEDS_SLURM_CONF | GF_NEEDS_CLUSTER,
        .summary = "the controller's GPU count for a node, or its partition's setting, is not "
                   "slurm.conf's",
        .story =
            "slurm.conf was changed and the daemons were not restarted, or the controller has "
            "another copy of it. Until they agree, the node behaves as it did before the change. "
            "With saved `scontrol show partition` output, OverSubscribe and the defaults for jobs "
            "are compared too.",
        .fix = "For a partition, run `scontrol reconfigure`. For a count, drain the node, as the "
               "new count kills its GPU jobs. Then restart slurmctld and "
               "slurmd with the same file.",
    },
    {
        .name = "config-ignored",
        .run = gf_rule_config_ignored,
        .uses = GF_NEEDS_SLURM_CONF | GF_NEEDS_GRES_CONF,
        .scope = GF_SCOPE_FILES,
        .summary = "Slurm starts, but passes over a value or puts another in its place",
        .story = "An unknown AutoDetect, flag or GRES name does nothing. A CPU count that is not "
                 "the node's cores or threads is replaced, as is a reserve for the system that "
                 "would leave nothing for jobs. Slurm logs one line at most.",
        .fix = "Correct or remove the value, and restart slurmctld and slurmd.",
    },
    {
        .name = "config-obsolete",
        .run = gf_rule_config_obsolete,
        .scope = GF_SCOPE_FILES,
        .uses = GF_NEEDS_SLURM_CONF | GF_NEEDS_GRES_CONF | GF_NEEDS_CGROUP_CONF,
        .summary = "the files have settings that newer Slurm releases refuse",
        .story =
            "The release in use takes them, or is unknown. If it is known to refuse them, the "
            "finding is config-invalid instead; --slurm-version says which release to judge by.",
        .fix = "Remove or replace them before upgrading.",
    },
    {
        .name = "evidence-incomplete",
        .run = gf_rule_evidence_incomplete,
        .summary = "some input was ambiguous, or could not be read",
        .story =
            "scontrol prints job names and comments as they are, so in saved output they can pose "
            "as fields or whole records. A record that may be such a one is left out. A file that "
            "could not be read, and an NVML that did not answer, are reported here too.",
        .fix = "Run `gpufence check` as root on a node, with no files: it then asks the controller "
               "through libslurm, where text cannot be mistaken for a field.",
    },
    {
        .name = "node-unchecked",
        .run = gf_rule_node_unchecked,
        .scope = GF_SCOPE_PEERS,
        .summary = "a node gave no snapshot to `check --nodes`",
        .story =
            "The node is down or slow, takes no job, lacks gpufence, has a release whose answer "
            "this one cannot "
            "read, or printed something else. Its files and records are judged as this machine and "
            "the controller have them. Nothing is known of its GPUs, their holders or its fence.",
        .fix = "The finding quotes what ssh, srun or the node said. Silence the rule for nodes "
               "that are "
               "off on purpose.",
    },
    {
        .name = "files-differ",
        .run = gf_rule_files_differ,
        .uses = GF_NEEDS_PEERS,
        .scope = GF_SCOPE_PEERS,
        .summary = "a node's slurm.conf, gres.conf or cgroup.conf is not its peers'",
        .story = "A node that missed a change confines jobs as the cluster once did. The rule "
                 "compares nodes' snapshots, with includes and without comments. For gres.conf, "
                 "peers have the same model and number of GPUs, and most of them must agree, as "
                 "some sites give each node its own.",
        .fix = "Copy the right file to the node and restart slurmd, or run Slurm configless.",
    },
    {
        .name = "driver-differs",
        .run = gf_rule_driver_differs,
        .uses = GF_NEEDS_PEERS,
        .scope = GF_SCOPE_PEERS,
        .summary = "a node's GPU driver is not that of other nodes with the same GPUs",
        .story = "A job then runs on some nodes and fails on others. Most often the node has not "
                 "been rebooted since an upgrade. The rule compares the kernel module that is "
                 "loaded, NVIDIA's or AMD's, among nodes' snapshots.",
        .fix = "Drain the node, install its peers' driver, and reboot it.",
    },
    {
        .name = "fence-differs",
        .run = gf_rule_fence_differs,
        .uses = GF_NEEDS_PEERS,
        .scope = GF_SCOPE_PEERS,
        .summary = "a node's fence is not in the mode of the other GPU nodes",
        .story = "A mode that was set by hand lasts until the node boots, and a node without "
                 "gpufenced comes back with no fence. The rule compares nodes' snapshots, and "
                 "takes the commonest mode for the site's.",
        .fix = "Set [fence] mode in gpufence.conf, and enable gpufenced. Silence the rule for "
               "nodes on which a mode is being tried.",
    },
    {0},
};

const GfRule *gf_rule_find(const char *name)
{
    for (const GfRule *rule = gf_rules; rule->name; rule++)
        if (g_str_equal(rule->name, name))
            return rule;
    return NULL;
}
