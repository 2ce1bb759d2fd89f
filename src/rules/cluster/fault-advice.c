#include "rules/cluster/fault-advice.h"

#define TOPOLOGY "CPUs,Procs,Boards,Sockets,SocketsPerBoard,CoresPerSocket,ThreadsPerCore"
#define FILES "File,Files,MultipleFiles"

const GfFaultAdvice gf_fault_advice[GF_FAULT_COUNT] = {
    [GF_FAULT_GRES_LOW] =
        {
            .severity = GF_SEVERITY_ERROR,
            .cause = "slurmd found less of a GRES than is configured",
            .node_keys = "Gres",
            .gres_keys = FILES ",Count",
            .step = "see what `slurmd -G` finds there; restore the devices, their gres.conf lines "
                    "or the MIG layout, or else correct Gres=",
        },
    [GF_FAULT_GRES_CHANGED] =
        {
            .severity = GF_SEVERITY_ERROR,
            .cause = "the count or type of a GRES changed while jobs were using it",
            .node_keys = "Gres",
            .gres_keys = FILES ",Count",
            .step = "let those jobs end, and make Gres= and gres.conf agree with what `slurmd -G` "
                    "finds there",
        },
    [GF_FAULT_GRES_TYPE] =
        {
            .severity = GF_SEVERITY_ERROR,
            .cause = "slurmd found a type of GRES that Gres= does not have",
            .node_keys = "Gres",
            .gres_keys = "Type",
            .step =
                "give Gres= each type that `slurmd -G` prints there, or correct Type= in gres.conf",
        },
    [GF_FAULT_GRES_LINKS] =
        {
            .severity = GF_SEVERITY_ERROR,
            .cause = "a GPU's Links do not have one number for each GPU in Gres=",
            .node_keys = "Gres",
            .gres_keys = "Links,Link",
            .step = "correct Links= in gres.conf; under AutoDetect, declare every GPU in Gres=, or "
                    "set AutoDetect=off and list those that are wanted",
        },
    [GF_FAULT_GRES_UNREADABLE] =
        {
            .severity = GF_SEVERITY_ERROR,
            .cause = "the controller cannot read slurmd's list of GRES",
            .node_keys = "Gres",
            .step = "give the node the GresTypes of the controller, and a release of Slurm that "
                    "the controller supports",
        },
    [GF_FAULT_CORES_LISTED] =
        {
            .severity = GF_SEVERITY_ERROR,
            .cause = "a GPU's Cores= is not a whole socket, which Slurm 24.11 and later refuse",
            .node_keys = "Sockets,SocketsPerBoard,CoresPerSocket",
            .gres_keys = "Cores,CPUs",
            .step = "list all the cores of the GPU's socket, which the Reason gives, or leave "
                    "Cores= out",
        },
    [GF_FAULT_CORES_DETECTED] =
        {
            .severity = GF_SEVERITY_ERROR,
            .cause = "AutoDetect ties a GPU to cores that are not one of the node's sockets, which "
                     "Slurm 24.11 and later refuse",
            .node_keys = "Sockets,SocketsPerBoard,CoresPerSocket",
            .step = "set SlurmdParameters=l3cache_as_socket or numa_node_as_socket, and copy the "
                    "sockets and cores that `slurmd -C` then prints; or list the GPUs with File= "
                    "and set AutoDetect=off",
        },
    [GF_FAULT_RESTRICTED_NO_GPU] =
        {
            .severity = GF_SEVERITY_ERROR,
            .cause = "RestrictedCoresPerGPU is set, and the node has no GPU",
            .node_keys = "RestrictedCoresPerGPU,Gres",
            .step = "declare the GPUs in Gres=, or remove RestrictedCoresPerGPU",
        },
    [GF_FAULT_RESTRICTED_NO_CORES] =
        {
            .severity = GF_SEVERITY_ERROR,
            .cause = "RestrictedCoresPerGPU is set, and the GPUs are tied to no cores",
            .node_keys = "RestrictedCoresPerGPU",
            .gres_keys = FILES,
            .step = "add Cores= to each GPU line of gres.conf, or turn AutoDetect on, or remove "
                    "RestrictedCoresPerGPU",
        },
    [GF_FAULT_RESTRICTED_TOO_MANY] =
        {
            .severity = GF_SEVERITY_ERROR,
            .cause = "RestrictedCoresPerGPU asks for more cores than a GPU's socket has left",
            .node_keys = "RestrictedCoresPerGPU,CoreSpecCount,CPUSpecList",
            .gres_keys = "Cores,CPUs",
            .step = "lower RestrictedCoresPerGPU to a socket's free cores divided by its GPUs",
        },
    [GF_FAULT_CPUS_LOW] =
        {
            .severity = GF_SEVERITY_ERROR,
            .cause = "slurmd found fewer CPUs than are configured",
            .node_keys = TOPOLOGY,
            .step = "copy the CPUs, sockets, cores and threads that `slurmd -C` prints there, or "
                    "turn the missing cores or SMT back on",
        },
    [GF_FAULT_CORE_SPEC] =
        {
            .severity = GF_SEVERITY_ERROR,
            .cause = "slurmd sets aside other cores for the system than the controller does",
            .node_keys = "CoreSpecCount,CPUSpecList",
            .step = "give the node and the controller the same CoreSpecCount or CPUSpecList, and "
                    "the same sockets and cores",
        },
    [GF_FAULT_CORE_COUNT] =
        {
            .severity = GF_SEVERITY_ERROR,
            .cause = "a job was given a core that the node's line does not have",
            .node_keys = TOPOLOGY,
            .step = "copy the CPUs, sockets, cores and threads that `slurmd -C` prints there",
        },
    [GF_FAULT_MEMORY_LOW] =
        {
            .severity = GF_SEVERITY_ERROR,
            .cause = "slurmd found less memory than RealMemory",
            .node_keys = "RealMemory",
            .step = "lower RealMemory to a little below what `slurmd -C` prints there, or replace "
                    "the memory that has failed",
        },
    [GF_FAULT_DISK_LOW] =
        {
            .severity = GF_SEVERITY_ERROR,
            .cause = "slurmd found less space in TmpFS than TmpDisk",
            .node_keys = "TmpDisk",
            .step = "mount the file system that TmpFS names, or lower TmpDisk",
        },
    [GF_FAULT_FEATURES] =
        {
            .severity = GF_SEVERITY_ERROR,
            .cause = "the node did not take on the features that the controller asked for",
            .node_keys = "Feature,Features",
            .step = "see slurmd's log there, and correct the node's features or the program in "
                    "helpers.conf",
        },
    [GF_FAULT_DYNAMIC_LINE] =
        {
            .severity = GF_SEVERITY_ERROR,
            .cause = "the controller refuses what slurmd's --conf says",
            .step = "correct slurmd --conf; slurmctld's log says which part",
        },
    [GF_FAULT_SILENT] =
        {
            .severity = GF_SEVERITY_WARNING,
            .cause = "its slurmd stopped answering",
            .step = "start slurmd there, and read its log: it exits if a File= of gres.conf does "
                    "not exist, as when the driver is not loaded",
        },
    [GF_FAULT_NO_ADDRESS] =
        {
            .severity = GF_SEVERITY_WARNING,
            .cause = "the controller cannot look up its address",
            .node_keys = "NodeAddr,NodeHostname",
            .step = "correct NodeAddr or the name service, and restart slurmctld",
        },
    [GF_FAULT_REBOOTED] =
        {
            .severity = GF_SEVERITY_WARNING,
            .cause = "it rebooted, and Slurm had not asked it to",
            .step = "look for the cause in the kernel's log of the last boot, and make sure that "
                    "each GPU is back",
        },
    [GF_FAULT_NOT_BOOTED] =
        {
            .severity = GF_SEVERITY_WARNING,
            .cause = "it did not register within ResumeTimeout of being powered up",
            .step = "read the logs of ResumeProgram and of slurmd there, or raise ResumeTimeout",
        },
    [GF_FAULT_KILL_FAILED] =
        {
            .severity = GF_SEVERITY_WARNING,
            .cause = "a job's process did not end when it was killed, as happens in a hung GPU "
                     "driver or file system",
            .step = "run `gpufence who` there, and reboot the node if the process is still in "
                    "state D; if it was only slow, raise UnkillableStepTimeout",
        },
    [GF_FAULT_SCRIPT_FAILED] =
        {
            .severity = GF_SEVERITY_WARNING,
            .cause = "a prolog, an epilog or a SPANK plugin failed",
            .step = "find which in slurmd's log there, and correct it",
        },
    [GF_FAULT_JOB_FAILED] =
        {
            .severity = GF_SEVERITY_WARNING,
            .cause = "slurmd could not start or finish a job",
            .step = "find the cause in slurmd's log there",
        },
    [GF_FAULT_SPOOL_FULL] =
        {
            .severity = GF_SEVERITY_WARNING,
            .cause = "SlurmdSpoolDir is full",
            .step = "free some space in it",
        },
};
