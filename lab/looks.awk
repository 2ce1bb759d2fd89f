# Judges the lines of lab/look, and shares no code with gpufence:
#
#   JOB|WHEN|Slurm's GPUs|those that open|those that CUDA picks|CUDA_VISIBLE_DEVICES
#
# A job that can open all eight GPUs is unfenced. That is a wrong grant too, unless the soak has added
# "excused|JOB" for a fault that may leave it to Slurm. Then "named|JOB" must say that a report had it,
# or "closed|JOB" that it was fenced again by the time that the reports were read.
# It prints each job's first mistake of each kind, and then how many jobs had one.
BEGIN { FS = "|"; all = "0 1 2 3 4 5 6 7" }

function as_set(list,    gpus, i, set, has) {
    split(list, gpus, /[ ,]/)
    for (i in gpus) has[gpus[i]]
    for (i = 0; i < 8; i++) if (i in has) set = set (set == "" ? "" : " ") i
    return set ""
}

function includes(outer, inner,    gpus, i) {
    split(inner, gpus, " ")
    for (i in gpus) if (!index(outer, gpus[i])) return 0
    return 1
}

function blame(kind, job, line) {
    if ((kind, job) in blamed) return
    blamed[kind, job]
    count[kind]++
    mistakes++
    print kind ": " line
}

$1 == "excused" { excused[$2]; next }
$1 == "named" || $1 == "closed" { named[$2]; next }
$1 == "fault" { fault = $2; next }

{
    looks++
    if (!($1 in seen)) jobs++
    seen[$1]
    line = $0 (fault ? " (during or after " fault ")" : "")
    own = as_set($3)
    open = as_set($4)
    if ($4 == "" || !includes(open, own)) blame("wrong denial", $1, line)
    else if (open == all && !($1 in unfenced)) unfenced[$1] = line
    if (open != all && !includes(own, open)) blame("wrong grant", $1, line)
    # Unfenced, a job must have Slurm's own numbers, though they go by minor and CUDA does not.
    if (own != "" && as_set($5) != own && !(open == all && as_set($6) == own))
        blame("wrong numbering", $1, line)
}

END {
    for (job in unfenced) {
        if (job in excused) left++
        else blame("wrong grant", job, unfenced[job])
        if (!(job in named) && wants_reports) blame("unreported", job, unfenced[job])
    }
    printf "%d jobs looked %d times: %d wrong grants, %d wrong denials, %d wrong numberings",
        jobs, looks, count["wrong grant"], count["wrong denial"], count["wrong numbering"]
    if (wants_reports)
        printf "; a fault left %d unfenced, and %d unfenced jobs were in no report", left, count["unreported"]
    print ""
    exit mistakes > 0 || looks == 0
}
