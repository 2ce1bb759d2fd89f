/*
 * From the parsers and the plugin folders of the last release of each series, 20.11 to 26.05. A
 * word that had gone by then is listed as refused from 20.11.
 */
#include "conf/slurm/conf-words.h"

// clang-format off
#define WORDS(...) ((const GfWords[]){__VA_ARGS__, {0}})
#define EVER(names) {names, 0, 0}
#define SINCE(release, names) {names, release, 0}
#define UNTIL(release, names) {names, 0, release}
#define PLUGIN(key, type, ...) {NULL, key, type "/", WORDS(__VA_ARGS__), GF_ROLE_SLURM, 0}
#define SETTING(key, traits, words) {NULL, key, NULL, words, GF_ROLE_SLURM, traits}
#define ON_LINE(record, key, traits, words) {record, key, NULL, words, GF_ROLE_SLURM, traits}

static const GfWords selection[] = {
    EVER("CR_Core,CR_Core_Memory,CR_CPU,CR_CPU_Memory,CR_Socket,CR_Socket_Memory,CR_Memory,"
         "CR_ONE_TASK_PER_CORE,CR_CORE_DEFAULT_DIST_BLOCK,CR_LLN,CR_PACK_NODES"),
    SINCE(2311, "LL_SHARED_GRES,MULTIPLE_SHARING_GRES_PJ,ENFORCE_BINDING_GRES,"
                "ONE_TASK_PER_SHARING_GRES"),
    SINCE(2605, "CR_NO_DIST_TOPO_BLOCK"),
    UNTIL(2011, "NHC_NO,NHC_NO_STEPS,NHC_ABSOLUTELY_NO"),
    UNTIL(2302, "CR_ALLOCATE_FULL_SOCKET"),
    UNTIL(2405, "other_cons_res,other_cons_tres"),
    {0},
};

static const GfWords task_parameters[] = {
    EVER("None,Sockets,Cores,Threads,Verbose,SlurmdOffSpec,Autobind=None,Autobind=Sockets,"
         "Autobind=Cores,Autobind=Threads"),
    SINCE(2411, "OOMKillStep"),
    SINCE(2505, "SlurmdSpecOverride"),
    UNTIL(2011, "Cpusets"),
    UNTIL(2108, "Sched"),
    UNTIL(2205, "Boards"),
    {0},
};

static const GfWords prolog_flags[] = {
    EVER("Alloc,Contain,NoHold,Serial,X11"),
    SINCE(2205, "DeferBatch"),
    SINCE(2302, "ForceRequeueOnFail"),
    SINCE(2405, "RunInJob"),
    {0},
};

static const GfWords preemption[] = {
    EVER("OFF,CANCEL,REQUEUE,SUSPEND,GANG,CLUSTER,ON"),
    SINCE(2205, "WITHIN"),
    SINCE(2505, "PRIORITY"),
    UNTIL(2011, "CHECKPOINT"),
    {0},
};

static const GfWords debug_flags[] = {
    EVER("Gres,CPU_Bind,SelectType,Steps,Accrue,Agent,Backfill,BackfillMap,BurstBuffer,"
         "CpuFrequency,Data,DB_Archive,DB_Assoc,DB_Event,DB_Job,DB_QOS,DB_Query,DB_Reservation,"
         "DB_Resource,DB_Step,DB_TRES,DB_Usage,DB_WCKey,Dependency,Elasticsearch,Energy,Federation,"
         "Gang,Hetjob,Interconnect,JobContainer,License,Net,NetRaw,Network,NetworkRaw,NO_CONF_HASH,"
         "NodeFeatures,Power,PowerSave,Priority,Profile,Protocol,Reservation,Route,Switch,Task,"
         "TraceJobs,Trigger,Triggers,WorkQ,WorkQueue"),
    SINCE(2108, "Cgroup,JAG,JobAccountGather,Script"),
    SINCE(2205, "MPI"),
    SINCE(2302, "JobComp"),
    SINCE(2311, "GLOB_SILENCE,Sack"),
    SINCE(2405, "AuditRPCs,DBD_Agent,TLS"),
    SINCE(2411, "ConMgr"),
    SINCE(2505, "AuditTLS"),
    SINCE(2511, "Metrics,Namespace"),
    SINCE(2605, "Thread,Threads"),
    UNTIL(2011, "BGBlockAlgo,BGBlockAlgoDeep,BGBlockPick,BGBlockWires,HeteroJobs,Infiniband,SICP,"
                "Wiki"),
    UNTIL(2108, "Filesystem,NoRealTime,TRESNode"),
    UNTIL(2405, "ExtSensors,TimeCray"),
    UNTIL(2505, "FrontEnd"),
    {0},
};

static const GfWords sharing[] = {EVER("NO,YES,FORCE,EXCLUSIVE"), {0}};

static const GfWords cpu_binding[] = {
    EVER("none,no,socket,sockets,ldom,ldoms,core,cores,thread,threads,board,boards,off,verbose,v,"
         "quiet,q"),
    {0},
};

static const GfWords gres_flags[] = {
    EVER("CountOnly"),
    SINCE(2108, "nvidia_gpu_env,amd_gpu_env,opencl_env,no_gpu_env"),
    SINCE(2205, "intel_gpu_env,one_sharing,all_sharing"),
    SINCE(2302, "explicit"),
    SINCE(2605, "env_uuid"),
    {0},
};

#define GRES_FLAGS (GF_WORDS_LIST | GF_WORDS_WITHIN | GF_WORDS_LENIENT)

const GfVocabulary gf_vocabularies[] = {
    PLUGIN("SelectType", "select", EVER("cons_tres,linear"),
           UNTIL(2011, "alps,bluegene,cray,serial"), UNTIL(2311, "cons_res"),
           UNTIL(2405, "cray_aries")),
    {NULL, "TaskPlugin", "task/",
     WORDS(EVER("cgroup,affinity,none"), UNTIL(2011, "cray"), UNTIL(2405, "cray_aries")),
     GF_ROLE_SLURM, GF_WORDS_LIST},
    PLUGIN("ProctrackType", "proctrack", EVER("cgroup,linuxproc,pgid"),
           UNTIL(2011, "cray,lua,sgi_job"), UNTIL(2405, "cray_aries")),
    PLUGIN("JobAcctGatherType", "jobacct_gather", EVER("cgroup,linux,none")),
    PLUGIN("SchedulerType", "sched", EVER("backfill,builtin"), UNTIL(2011, "wiki,wiki2"),
           UNTIL(2108, "hold")),
    PLUGIN("PreemptType", "preempt", EVER("none,partition_prio,qos"), UNTIL(2011, "job_prio")),
    PLUGIN("PriorityType", "priority", EVER("basic,multifactor")),
    PLUGIN("AccountingStorageType", "accounting_storage", EVER("slurmdbd,none"),
           UNTIL(2011, "filetxt,mysql")),
    PLUGIN("AcctGatherEnergyType", "acct_gather_energy",
           EVER("none,ibmaem,ipmi,pm_counters,rapl,xcc"), SINCE(2205, "gpu"),
           UNTIL(2011, "cray,cray_aries"), UNTIL(2205, "rsmi")),
    {NULL, "CgroupPlugin", "cgroup/", WORDS(EVER("v1"), SINCE(2205, "v2")), GF_ROLE_CGROUP, 0},

    SETTING("SelectTypeParameters", GF_WORDS_LIST, selection),
    SETTING("TaskPluginParam", GF_WORDS_LIST, task_parameters),
    SETTING("PrologFlags", GF_WORDS_LIST, prolog_flags),
    SETTING("PreemptMode", GF_WORDS_LIST, preemption),
    SETTING("DebugFlags", GF_WORDS_LIST, debug_flags),
    SETTING("SlurmdParameters", GF_WORDS_LIST | GF_WORDS_WITHIN | GF_WORDS_LENIENT,
            WORDS(EVER("config_overrides,config_override,l3cache_as_socket,numa_node_as_socket,"
                       "allow_ecores,contain_spank,shutdown_on_reboot,conmgr_"))),
    SETTING("EnforcePartLimits", 0, WORDS(EVER("ALL,ANY,NO,YES,true,false,up,down,1,0"))),

    ON_LINE("PartitionName", "OverSubscribe", 0, sharing),
    ON_LINE("PartitionName", "Shared", 0, sharing),
    ON_LINE("PartitionName", "Exclusive", 0, WORDS(EVER("NO,NONE,NODE,USER,TOPO"))),
    ON_LINE("PartitionName", "PreemptMode", GF_WORDS_LIST, preemption),
    ON_LINE("PartitionName", "State", GF_WORDS_PREFIX, WORDS(EVER("UP,DOWN,DRAIN,INACTIVE"))),
    ON_LINE("PartitionName", "SelectTypeParameters", GF_WORDS_PREFIX,
            WORDS(EVER("CR_Core,CR_Core_Memory,CR_Socket,CR_Socket_Memory"))),
    ON_LINE("PartitionName", "CpuBind", GF_WORDS_LIST | GF_WORDS_LENIENT, cpu_binding),
    ON_LINE("NodeName", "CpuBind", GF_WORDS_LIST | GF_WORDS_LENIENT, cpu_binding),

    {"Name", "Flags", NULL, gres_flags, GF_ROLE_GRES, GRES_FLAGS},
    {"NodeName", "Flags", NULL, gres_flags, GF_ROLE_GRES, GRES_FLAGS},
    {0},
};
// clang-format on
