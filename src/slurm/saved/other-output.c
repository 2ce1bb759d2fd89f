#include "slurm/saved/other-output.h"

#include "base/text.h"
#include "slurm/saved/saved-json.h"

#include <string.h>

#define LINES_TO_TRY 6
#define MAX_LINE 4096

/* A header has all of `columns`, and one of `others`. The first row that fits counts. */
typedef struct {
    const char *command, *columns, *others;
} Table;

static const Table queues[] = {
    {"sprio", "JOBID PRIORITY", "FAIRSHARE AGE SITE JOBSIZE"},
    {"squeue", "JOBID", "ST NODELIST(REASON) TIME TIME_LIMI TIME_LIMIT TRES_PER_NODE TRES_ALLOC"},
    {"sinfo", "PARTITION", "AVAIL NODES(A/I/O/T) CPUS(A/I/O/T) GRES"},
    {"sinfo", "NODELIST", "AVAIL REASON GRES GRES_USED S:C:T CPUS(A/I/O/T) MEMORY"},
    {"sinfo", "NODELIST NODES PARTITION STATE", "STATE"},
    {"sinfo", "HOSTNAMES", "STATE GRES CPUS MEMORY CPUS(A/I/O/T)"},
    {0},
};

static const Table accounts[] = {
    {"sshare", "Account RawShares", "NormShares"},
    {"sacctmgr", "Cluster", "ControlHost Share GrpTRES MaxTRES NodeName"},
    {"sacctmgr", "Name", "GraceTime UsageFactor MaxTRES MaxTRESPU GrpTRES MaxWall"},
    {"sacctmgr", "User", "Admin Share GrpTRES MaxTRES MaxJobs"},
    {"sacctmgr", "Account", "Descr Org Share GrpTRES MaxTRES MaxJobs"},
    {"sacctmgr", "Type Name", "ID"},
    {0},
};

static const struct {
    const char *command, *start;
} openings[] = {
    {"scontrol show step", "StepId="},
    {"scontrol show reservation", "ReservationName="},
    {"scontrol show licenses", "LicenseName="},
    {"scontrol show assoc_mgr", "Current Association Manager state"},
    {"scontrol ping", "Slurmctld(primary)"},
    {"slurmd -C", "UpTime="},
    {"sacctmgr dump", "Cluster - '"},
    {"sacctmgr dump", "# To edit this file start with a cluster line"},
    {"sdiag", "sdiag output at"},
    {"sreport", "Cluster Utilization"},
    {"sreport", "Cluster/Account/User Utilization"},
    {"nvidia-smi", "| NVIDIA-SMI"},
    {"nvidia-smi", "GPU 0: "},
    {"scontrol or squeue --yaml", "%YAML"},
    {"scontrol or squeue --yaml", "!!str \""},
};

static const struct {
    const char *command, *subjects;
} json_subjects[] = {
    {"sinfo --json", "sinfo"},
    {GF_SACCT_JSON, "jobs"},
    {"scontrol show step --json", "steps"},
    {"scontrol show reservation --json", "reservations"},
    {"scontrol show licenses --json", "licenses"},
    {"scontrol ping --json", "pings"},
    {"sacctmgr --json", "accounts,associations,clusters,qos,tres,users,wckeys"},
    {"sdiag --json", "statistics"},
    {"sshare --json", "shares"},
};

static const struct {
    const char *name, *keys;
} files[] = {
    {"slurmdbd.conf", "DbdHost,DbdAddr,DbdPort,DbdBackupHost,StorageType,StorageHost,StorageLoc,"
                      "StorageUser,StoragePass,StoragePort,ArchiveDir,PurgeJobAfter"},
    {"acct_gather.conf", "EnergyIPMIFrequency,EnergyIPMIPassword,EnergyIPMIUsername,ProfileHDF5Dir,"
                         "ProfileInfluxDBHost,ProfileInfluxDBPass,InfinibandOFEDPort"},
    {"topology.conf", "SwitchName,BlockName,BlockSizes"},
    {"helpers.conf", "Helper,MutuallyExclusive"},
    {"job_container.conf", "AutoBasePath,BasePath"},
    {"oci.conf", "RunTimeQuery,RunTimeRun,RunTimeCreate"},
    {"mpi.conf", "PMIxDebug,PMIxDirectConn,PMIxEnv,PMIxTimeout"},
    {"burst_buffer.conf", "StageInTimeout,DefaultPool,Directive"},
    {"knl_generic.conf", "SyscfgPath,DefaultMCDRAM"},
    {"knl_cray.conf", "CapmcPath"},
    {"ext_sensors.conf", "EnergyRRA"},
    {"nonstop.conf", "HotSpareCount"},
    {"cgroup_allowed_devices_file.conf", NULL},
    {"plugstack.conf", NULL},
    {"fake_gpus.conf", NULL},
    {"gpufence.conf", NULL},
    {"topology.yaml", NULL},
    {"namespace.yaml", NULL},
    {"resources.yaml", NULL},
    {"job_submit.lua", NULL},
    {"cli_filter.lua", NULL},
    {"burst_buffer.lua", NULL},
    {"slurm.key", NULL},
    {"slurm.jwks", NULL},
    {"jwt_hs256.key", NULL},
    {"munge.key", NULL},
};

static GPtrArray *list_first_lines(const char *text)
{
    GPtrArray *lines = gf_strings_new();
    for (; lines->len < LINES_TO_TRY && *(text += strspn(text, " \t\r\n"));
         text = strchrnul(text, '\n'))
        g_ptr_array_add(lines, g_strndup(text, MIN(strcspn(text, "\n"), MAX_LINE)));
    return lines;
}

static guint count_columns(const GPtrArray *header, const char *names, guint *wanted)
{
    g_autoptr(GPtrArray) columns = gf_text_words(names, " ");
    guint count = 0;
    GF_FOREACH (const char, column, columns)
        count += gf_strings_contain(header, column) ? 1 : 0;
    *wanted = columns->len;
    return count;
}

static const char *find_table(const char *text, const Table *tables)
{
    g_autoptr(GPtrArray) lines = list_first_lines(text);
    GF_FOREACH (const char, line, lines) {
        /* With AllocTRES it is sacct's, whatever else it has. */
        if (*line == '#' || strchr(line, '=') || strcasestr(line, "AllocTRES"))
            continue;
        g_autoptr(GPtrArray) header = gf_text_words(line, " \t\r|,;");
        for (const Table *table = tables; table->command; table++) {
            guint wanted, count = count_columns(header, table->columns, &wanted);
            if (count == wanted && count_columns(header, table->others, &wanted) > 0)
                return table->command;
        }
    }
    return NULL;
}

const char *gf_other_output_table(const char *text)
{
    return find_table(text, queues);
}

const char *gf_other_output_command(const char *text)
{
    const char *json = gf_saved_json_find(text);
    g_autofree char *subject = json ? gf_saved_json_subject(json) : NULL;
    for (size_t i = 0; subject && i < G_N_ELEMENTS(json_subjects); i++)
        if (gf_text_list_has(json_subjects[i].subjects, subject))
            return json_subjects[i].command;

    g_autoptr(GPtrArray) lines = list_first_lines(text);
    GF_FOREACH (const char, line, lines)
        for (size_t i = 0; i < G_N_ELEMENTS(openings); i++)
            if (g_str_has_prefix(line, openings[i].start))
                return openings[i].command;
    const char *command = find_table(text, queues);
    return command ? command : find_table(text, accounts);
}

const char *gf_other_file_by_name(const char *path)
{
    g_autofree char *name = g_path_get_basename(path);
    for (size_t i = 0; i < G_N_ELEMENTS(files); i++)
        if (g_str_has_prefix(name, files[i].name))
            return files[i].name;
    return NULL;
}

const char *gf_other_file_by_key(const char *key)
{
    for (size_t i = 0; i < G_N_ELEMENTS(files); i++)
        if (gf_text_list_has(files[i].keys, key))
            return files[i].name;
    return NULL;
}

gboolean gf_other_file_is_spare(const char *path)
{
    return g_regex_match_simple(
        "(~|\\.(example|sample|template|j2|erb|in|bak|backup|old|orig|save|swp|rej|rpmnew|rpmsave|"
        "rpmorig|(dpkg|ucf)-\\w+)([-._]?\\d[-._\\d]*)?)$",
        path, G_REGEX_RAW, 0);
}
