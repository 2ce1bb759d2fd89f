# Made-up clusters and their accounting, for tests and benchmarks.
# shellcheck shell=bash

# busy_nodes COUNT: scontrol's records of nodes with 64 CPUs and 8 GPUs, in every state.
busy_nodes() {
    awk -v count="$1" 'BEGIN {
        srand(1)
        for (n = 1; n <= count; n++) {
            gpus = rand() < 0.6 ? 8 : int(rand() * 8)
            cpus = gpus && rand() < 0.25 ? 64 - 2 * int(rand() * 3) : 6 * gpus
            down = n % 400 > 390
            printf "NodeName=gpu%04d CPUAlloc=%d CPUTot=64 Gres=gpu:8 GresUsed=gpu:%d", n, down ? 0 : cpus, down ? 0 : gpus
            printf " RealMemory=512000 AllocMem=%d State=%s", 8192 * gpus, down ? "DOWN" : "MIXED"
            print " Partitions=" (n > count * 0.8 ? "short" : "long")
        }
    }'
}

# past_jobs COUNT NODES [SEED]: sacct's lines, from March 2026 in UTC, for a mix of requests on those
# nodes. Each node runs two jobs at a time, and every 20th job has two nodes.
past_jobs() {
    TZ=UTC awk -v count="$1" -v nodes="$2" -v seed="${3-1}" '
    function time(seconds) { return strftime("%Y-%m-%dT%H:%M:%S", 1772323200 + 60 * seconds) }
    function pick(n) { return int(rand() * n) }
    BEGIN {
        srand(seed)
        print "JobID|User|Partition|Eligible|Start|End|NodeList|AllocTRES|ReqTRES"
        for (id = 1; id <= count; id++) {
            node = 1 + id % nodes; lane = int(id / nodes) % 2
            width = pick(20) == 0 && node < nodes ? 2 : 1
            start = free[node, lane]
            if (width == 2 && free[node + 1, lane] > start) start = free[node + 1, lane]
            start += pick(30); end = start + 1 + pick(600)
            free[node, lane] = free[node + width - 1, lane] = end
            gpus = pick(5); cpus = pick(3) ? 1 + pick(16) : 32; memory = pick(8) ? 1 + pick(64) : 250
            tres = sprintf("billing=%d,cpu=%d%s,mem=%dG,node=%d", cpus * width, cpus * width,
                gpus ? ",gres/gpu=" gpus * width : "", memory * width, width)
            list = sprintf(width == 1 ? "gpu%04d" : "gpu[%04d-%04d]", node, node + 1)
            printf "%d|user%d|%s|%s|%s|%s|%s|%s|%s\n", id, 1 + pick(1 + pick(40)),
                (node > nodes * 0.8 ? "short" : "long"), time(start - (pick(nodes) ? 0 : pick(500))),
                time(start), time(end), list, tres, tres
        }
    }'
}
