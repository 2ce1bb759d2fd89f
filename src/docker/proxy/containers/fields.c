#include "docker/proxy/containers/fields.h"

// clang-format off
#define SWITCH(name_) {.name = (name_), .shape = GF_VALUE_TYPE_SWITCH}
#define NUMBER(name_) {.name = (name_), .shape = GF_VALUE_TYPE_NUMBER}
#define TEXT(name_) {.name = (name_), .shape = GF_VALUE_TYPE_TEXT}
#define TEXTS(name_, multitude_) {.name = (name_), .shape = GF_VALUE_TYPE_TEXT, .multitude = GF_##multitude_}
#define OBJECT(name_, multitude_, fields_) \
    {.name = (name_), .shape = GF_VALUE_TYPE_OBJECT, .multitude = GF_##multitude_, .fields = (fields_)}
#define DROPPED(name_) {.name = (name_), .shape = GF_VALUE_TYPE_DROPPED}
#define REFUSED(name_, option_, advice_) \
    {.name = (name_), .shape = GF_VALUE_TYPE_REFUSED, .option = (option_), .advice = (advice_)}
#define ONLY(name_, shape_, multitude_, pattern_, option_, advice_) \
    {(name_), GF_VALUE_TYPE_##shape_, GF_##multitude_, NULL, (pattern_), (option_), (advice_)}
#define SIZES(name_) {.name = (name_), .shape = GF_VALUE_TYPE_NUMBER, .multitude = GF_LIST}
#define END {0}

#define AS_YOU "leave it out, as a container has your own powers and the job's GPUs"
#define OWN_NAMESPACE "leave it out, or run the program in the job itself"
#define USE_BIND "use a plain volume, or mount a folder of yours with -v /PATH:/TARGET"
#define BY_NAME "leave it out, and reach containers by name on a network of your own"
/* Those that guides add for speed or debugging, and the engine's usual ones. */
#define DISPENSABLE_CAPABILITIES "(?i)(CAP_)?(SYS_PTRACE|IPC_LOCK|SYS_NICE|SYS_RESOURCE|AUDIT_WRITE|CHOWN|" \
    "DAC_OVERRIDE|FOWNER|FSETID|KILL|MKNOD|NET_BIND_SERVICE|NET_RAW|SETFCAP|SETGID|SETPCAP|SETUID|SYS_CHROOT)"

static const GfSchema nothing[] = {END};

static const GfSchema health[] = {
    TEXTS("Test", LIST), NUMBER("Interval"), NUMBER("Timeout"), NUMBER("StartPeriod"),
    NUMBER("StartInterval"), NUMBER("Retries"), END,
};

static const GfSchema log_options[] = {
    TEXT("max-size"), TEXT("max-file"), TEXT("compress"), DROPPED("tag"), END,
};

static const GfSchema logging[] = {
    ONLY("Type", TEXT, ONE, "|json-file|local|none|journald", "--log-driver", "use json-file, local or none"),
    OBJECT("Config", ONE, log_options), END,
};

static const GfSchema port[] = {
    TEXT("HostIp"),
    ONLY("HostPort", TEXT, ONE, "|0|(102[4-9]|10[3-9]\\d|1[1-9]\\d\\d|[2-9]\\d{3}|[1-6]\\d{4})(-\\d+)?",
         "-p", "choose a port of 1024 or more on the node"),
    END,
};

static const GfSchema restart[] = {
    TEXT("Name"), DROPPED("MaximumRetryCount"), END,
};

static const GfSchema device[] = {
    TEXT("PathOnHost"), TEXT("PathInContainer"), DROPPED("CgroupPermissions"), END,
};

static const GfSchema device_request[] = {
    ONLY("Driver", TEXT, ONE, "|nvidia|amd|cdi", "--gpus with the driver", NULL),
    NUMBER("Count"), TEXTS("DeviceIDs", LIST),
    {.name = "Capabilities", .shape = GF_VALUE_TYPE_ANY},
    REFUSED("Options", "--gpus with options", NULL), END,
};

static const GfSchema limit[] = {TEXT("Name"), NUMBER("Soft"), NUMBER("Hard"), END};

static const GfSchema bind_options[] = {
    ONLY("Propagation", TEXT, ONE, "|r?private", "--mount with bind-propagation", NULL),
    SWITCH("CreateMountpoint"), DROPPED("ReadOnlyForceRecursive"),
    REFUSED("NonRecursive", "--mount with bind-recursive=disabled", NULL), END,
};

static const GfSchema volume_driver[] = {
    ONLY("Name", TEXT, ONE, "|local", "--mount with volume-driver", USE_BIND),
    REFUSED("Options", "--mount with volume-opt", USE_BIND), END,
};

static const GfSchema volume_options[] = {
    SWITCH("NoCopy"), TEXTS("Labels", MAP), OBJECT("DriverConfig", ONE, volume_driver),
    REFUSED("Subpath", "--mount with volume-subpath", "mount the whole volume"), END,
};

static const GfSchema tmpfs_options[] = {NUMBER("SizeBytes"), NUMBER("Mode"), END};

static const GfSchema mount[] = {
    ONLY("Type", TEXT, ONE, "bind|volume|tmpfs", "--mount of the type", "use bind, volume or tmpfs"),
    TEXT("Source"), TEXT("Target"), SWITCH("ReadOnly"), DROPPED("Consistency"),
    OBJECT("BindOptions", ONE, bind_options), OBJECT("VolumeOptions", ONE, volume_options),
    OBJECT("TmpfsOptions", ONE, tmpfs_options), END,
};

static const GfSchema host[] = {
    /* What docker/create.c and its kin go on to judge. */
    TEXTS("Binds", LIST), OBJECT("Mounts", LIST, mount), TEXT("NetworkMode"),
    OBJECT("Devices", LIST, device), OBJECT("DeviceRequests", LIST, device_request),
    OBJECT("Ulimits", LIST, limit), TEXTS("GroupAdd", LIST),
    ONLY("IpcMode", TEXT, ONE, "|none|private|host", "--ipc", "use --ipc=host or --shm-size"),
    ONLY("Tmpfs", TEXT, MAP, "((rw|ro|(no)?exec|nosuid|nodev|(size|mode|uid|gid|nr_inodes)=\\d+[kKmMgG%]?)(,|\\z))*",
         "--tmpfs with", "use size, mode, uid, gid, ro and exec only"),

    OBJECT("PortBindings", MAP_OF_LISTS, port), SWITCH("PublishAllPorts"),
    OBJECT("LogConfig", ONE, logging), OBJECT("RestartPolicy", ONE, restart),
    SWITCH("AutoRemove"), SWITCH("ReadonlyRootfs"), SWITCH("Init"), NUMBER("ShmSize"),
    SIZES("ConsoleSize"), TEXTS("Dns", LIST), TEXTS("DnsOptions", LIST), TEXTS("DnsSearch", LIST),
    TEXTS("ExtraHosts", LIST), DROPPED("ContainerIDFile"), TEXTS("CapDrop", LIST),

    /* Below the job's cgroup, these can only narrow what it has. */
    NUMBER("Memory"), NUMBER("MemoryReservation"), NUMBER("MemorySwap"), NUMBER("MemorySwappiness"),
    NUMBER("NanoCpus"), NUMBER("CpuShares"), NUMBER("CpuPeriod"), NUMBER("CpuQuota"),
    TEXT("CpusetCpus"), TEXT("CpusetMems"), NUMBER("PidsLimit"),
    ONLY("OomScoreAdj", NUMBER, ONE, "\\d+", "--oom-score-adj", "use 0 or more"),

    ONLY("Runtime", TEXT, ONE, "|gpufence|nvidia|amd", "--runtime", "leave it out; the job's GPUs need no option"),
    ONLY("SecurityOpt", TEXT, LIST, "no-new-privileges([:=]true)?|(seccomp|apparmor)[:=]unconfined|label[:=]disable",
         "--security-opt", AS_YOU),
    ONLY("CapAdd", TEXT, LIST, DISPENSABLE_CAPABILITIES, "--cap-add", AS_YOU),
    ONLY("CgroupnsMode", TEXT, ONE, "|private", "--cgroupns", OWN_NAMESPACE),
    ONLY("VolumeDriver", TEXT, ONE, "|local", "--volume-driver", USE_BIND),
    ONLY("Isolation", TEXT, ONE, "|default", "--isolation", NULL),
    REFUSED("Privileged", "--privileged", AS_YOU),
    REFUSED("PidMode", "--pid", OWN_NAMESPACE),
    REFUSED("UTSMode", "--uts", "use --hostname"),
    REFUSED("UsernsMode", "--userns", AS_YOU),
    REFUSED("CgroupParent", "--cgroup-parent", "leave it out, as a container goes into its job"),
    REFUSED("DeviceCgroupRules", "--device-cgroup-rule", AS_YOU),
    REFUSED("OomKillDisable", "--oom-kill-disable", "ask Slurm for more memory"),
    REFUSED("CpuRealtimeRuntime", "--cpu-rt-runtime", NULL),
    REFUSED("Sysctls", "--sysctl", NULL),
    REFUSED("StorageOpt", "--storage-opt", NULL),
    REFUSED("Annotations", "--annotation", "use --label"),
    REFUSED("Links", "--link", BY_NAME),
    REFUSED("VolumesFrom", "--volumes-from", "give each mount with -v"),
    ONLY("MaskedPaths", ABSENT, ONE, NULL, "--security-opt systempaths", AS_YOU),
    ONLY("ReadonlyPaths", ABSENT, ONE, NULL, "--security-opt systempaths", AS_YOU),
    END,
};

static const GfSchema addresses[] = {
    REFUSED("IPv4Address", "--ip", BY_NAME), REFUSED("IPv6Address", "--ip6", BY_NAME), END,
};

static const GfSchema endpoint[] = {
    TEXTS("Aliases", LIST), OBJECT("IPAMConfig", ONE, addresses), NUMBER("GwPriority"),
    DROPPED("NetworkID"),
    REFUSED("MacAddress", "--mac-address", NULL), REFUSED("Links", "--link", BY_NAME),
    REFUSED("DriverOpts", "--network with driver-opt", NULL), END,
};

static const GfSchema networking[] = {OBJECT("EndpointsConfig", MAP, endpoint), END};

const GfSchema gf_fields_container[] = {
    ONLY("Image", TEXT, ONE, GF_IMAGE_PATTERN, "the image", "give its name or id"),
    TEXT("User"), TEXTS("Cmd", LIST), TEXTS("Entrypoint", LIST), TEXTS("Env", LIST),
    TEXT("WorkingDir"), TEXT("Hostname"), TEXT("Domainname"), TEXTS("Labels", MAP),
    SWITCH("AttachStdin"), SWITCH("AttachStdout"), SWITCH("AttachStderr"), SWITCH("Tty"),
    SWITCH("OpenStdin"), SWITCH("StdinOnce"), SWITCH("NetworkDisabled"),
    TEXT("StopSignal"), NUMBER("StopTimeout"), TEXTS("Shell", LIST),
    OBJECT("Healthcheck", ONE, health), OBJECT("ExposedPorts", MAP, nothing),
    OBJECT("Volumes", MAP, nothing), OBJECT("HostConfig", ONE, host),
    OBJECT("NetworkingConfig", ONE, networking),
    DROPPED("ArgsEscaped"), DROPPED("OnBuild"), DROPPED("Detach"), DROPPED("Name"),
    REFUSED("MacAddress", "--mac-address", NULL), END,
};

const GfSchema gf_fields_exec[] = {
    TEXT("User"), TEXTS("Cmd", LIST), TEXTS("Env", LIST), TEXT("WorkingDir"), SWITCH("Tty"),
    SWITCH("AttachStdin"), SWITCH("AttachStdout"), SWITCH("AttachStderr"), TEXT("DetachKeys"),
    SIZES("ConsoleSize"), DROPPED("Detach"), DROPPED("Container"),
    REFUSED("Privileged", "--privileged", AS_YOU), END,
};

const GfSchema gf_fields_exec_start[] = {SWITCH("Detach"), SWITCH("Tty"), SIZES("ConsoleSize"), END};

const GfSchema gf_fields_volume[] = {
    ONLY("Name", TEXT, ONE, "|" GF_NAME_PATTERN, "the name", "use letters, digits, _, . and -"),
    TEXTS("Labels", MAP), ONLY("Driver", TEXT, ONE, "|local", "--driver", USE_BIND),
    REFUSED("DriverOpts", "--opt", USE_BIND), END,
};

/* A subnet of the user's choice would take a route from the node. */
static const GfSchema address_pool[] = {
    ONLY("Driver", TEXT, ONE, "|default", "--ipam-driver", NULL),
    REFUSED("Config", "--subnet", BY_NAME), REFUSED("Options", "--ipam-opt", NULL), END,
};

const GfSchema gf_fields_network[] = {
    ONLY("Name", TEXT, ONE, GF_NAME_PATTERN, "the name", "use letters, digits, _, . and -"),
    ONLY("Driver", TEXT, ONE, "|bridge", "--driver", "use bridge"),
    ONLY("Scope", TEXT, ONE, "|local", "--scope", NULL),
    TEXTS("Labels", MAP), SWITCH("Internal"), SWITCH("Attachable"), SWITCH("EnableIPv4"),
    SWITCH("EnableIPv6"), OBJECT("IPAM", ONE, address_pool), DROPPED("CheckDuplicate"),
    REFUSED("Options", "--opt", NULL), END,
};

const GfSchema gf_fields_connection[] = {
    TEXT("Container"), OBJECT("EndpointConfig", ONE, endpoint), SWITCH("Force"), END,
};

const GfSchema gf_fields_login[] = {
    TEXT("username"), TEXT("password"), TEXT("serveraddress"), TEXT("identitytoken"),
    TEXT("registrytoken"), TEXT("auth"), DROPPED("email"), END,
};
// clang-format on
