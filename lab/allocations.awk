# From `scontrol -d show job`, a line for each running job on each node:
# JOB NODE CPUS MEMORY GPUS SHARDS SPARECPU SPAREMEM SHARDED-GPU. It shares no code with gpufence.

# Puts the numbers in "0-3,8" into `numbers`, and returns how many there are.
function expand(list, numbers,    ranges, ends, i, n, count) {
    split("", numbers)
    for (i = split(list, ranges, ","); i > 0; i--)
        for (n = ends[split(ranges[i], ends, "-")] + 0; n >= ends[1] + 0; n--)
            numbers[++count] = n
    return count
}

# The total of "gpu:a100:2(IDX:0-1)", "sparecpu:4" or "sparecpu(CNT:4)".
function total(list, name,    items, fields, i, sum, count) {
    gsub(/\(CNT/, "", list)
    gsub(/\([^)]*\)|\)/, "", list)
    for (i = split(list, items, ","); i > 0; i--) {
        count = split(items[i], fields, ":")
        if (fields[1] == name)
            sum += fields[count] * (fields[count] ~ /K$/ ? 1024 : 1)
    }
    return sum + 0
}

/^JobId=/ { job = substr($1, 7) }
$1 ~ /^JobState=/ { is_running = $1 == "JobState=RUNNING" }
is_running && $1 ~ /^Nodes=/ {
    gres = substr($4, 6)
    sharded = match(gres, /shard[^(]*\(IDX:[0-9]+/) ? substr(gres, RSTART, RLENGTH) : "-"
    sub(/.*:/, "", sharded)
    cpus = expand(substr($2, 9), ids)
    gsub(/[^-,0-9]/, "", $1)
    for (i = expand($1, nodes); i > 0; i--)
        print job, "n" nodes[i], cpus, substr($3, 5), total(gres, "gpu"), total(gres, "shard"),
            total(gres, "sparecpu"), total(gres, "sparemem"), sharded
}
