#!/usr/bin/env bats
# GPU nodes that are drained, down or invalid. The reasons are worded as in Slurm's source.

# shellcheck source=SCRIPTDIR/../helpers/site.bash
source "$BATS_TEST_DIRNAME/../helpers/site.bash"

INVALID=IDLE+DRAIN+INVALID_REG
RESUME='then resume: scontrol update nodename=gpu1 state=resume'

# out_of_service STATE [REASON [GRES]]
out_of_service() {
    node_record 0 gpu:0 0 "${3-}"
    edit site/nodes.txt "s/State=MIXED/State=$1/; \$d"
    [[ -z ${2-} ]] || append site/nodes.txt "   Reason=$2 [slurm@2025-06-01T08:00:00]"
}

ends_with_resume() {
    reports "[.findings[] | select(.rule == \"$1\").fix.steps[-1]] | unique[]" "$RESUME"
}

points_at() {
    reports '[.findings[] | select(.rule == "node-out-of-service").evidence[] | select(.file).label] | unique | join(" ")' "$1"
}

# The line of a file in site/ that has a text.
line_of() {
    echo "$1:$(grep --line-number --fixed-strings --max-count=1 "$2" "site/$1" | cut -d : -f 1)"
}

@test "node-out-of-service: too few GPUs, with both lines and the resume" {
    out_of_service $INVALID 'gres/gpu count reported lower than configured (3 < 4)'
    audit site
    fires node-out-of-service error 'gpu1: slurmd found 3 GPUs, and the controller expects 4' \
        "State=$INVALID Reason=gres/gpu count reported lower than configured (3 < 4)"
    lacks "$report" slurm@2025
    points_at "gres.conf:1 $(line_of slurm.conf Gres=gpu:4)"
    ends_with_resume node-out-of-service
    finds_no config-not-applied
}

@test "each reason of Slurm's is explained, and an anonymized snapshot keeps that" {
    local severity reason meaning direct filter
    filter='[.findings[] | select(.rule == "node-out-of-service") | [.severity, (.message | sub("gpu1|node2"; ""))]]'
    while IFS='|' read -r severity reason meaning; do
        echo "$reason"
        out_of_service IDLE+DRAIN "$reason"
        audit site
        fires node-out-of-service "$severity" "Reason=$reason" "$meaning"
        ends_with_resume node-out-of-service
        direct=$(jq -c "$filter" <<<"$report")
        gpufence snapshot --anonymize site >public.json
        lacks "$(<public.json)" gpu1
        lacks "$(<public.json)" private
        audit public.json
        reports "$filter" "$direct"
    done <<'END'
error|gres/gpu count reported lower than configured (0 < 4)|the driver was not loaded
error|gres/gpu count too low (1 < 4)|found 1 GPU,
error|gres/gpu:a100 count too low (2 < 4)|found 2 a100 GPUs
error|gres/shard count reported lower than configured (6 < 8)|found 6 shard
error|gres/gpu count changed and jobs are using them (4 != 3)|changed while jobs
error|gres/gpu type changed and jobs are using them|changed while jobs
error|gres/gpu type (l40s) reported but not configured|a type of GRES that Gres= does not have
error|Invalid GRES Links value (-1,0,0,0,0) on node gpu1: i=4 >= link_len=4.|Links
error|Invalid GRES Links value (-3,0,0,0) on node gpu1: Link value '-3' < -2|Links
error|Invalid GRES index (4 >= 4)|Links
error|Could not unpack gres data|cannot read slurmd's list
error|gres/gpu GRES core specification 0-4 doesn't match socket boundaries. (Socket 0 is cores 0-10)|not a whole socket
error|gres/gpu GRES core specification 0-4,6 for node gpu1 doesn't match socket boundaries. (Socket 0 is cores 0-9)|not a whole socket
error|gres/gpu GRES autodetected core affinity 0-4 on node gpu1 doesn't match socket boundaries. (Socket 0 is cores 0-9). Consider setting Parameters=l3cache_as_socket as part of the Node configuration.|SlurmdParameters=l3cache_as_socket
error|RestrictedCoresPerGPU=2 but no gpus on node gpu1|has no GPU
error|RestrictedCoresPerGPU=2 but the gpus given don't have any topology on node gpu1.|tied to no cores
error|RestrictedCoresPerGPU: We can't restrict 8 core(s) per gpu. GPU (null)(1) doesn't have access to that many unique cores (2).|more cores than
error|Low socket*core*thread count, Low CPUs|fewer CPUs
error|CoreSpec differ|other cores
error|Bad core count|a core that the node's line does not have
error|Low RealMemory|less memory
error|Low RealMemory (reported:250000 < 100.00% of configured:256000)|256000 configured, and slurmd found 250000
error|Low TmpDisk|TmpFS
error|Reported active features (private) are not a superset of currently active changeable features (a,private)|features
error|Failed to set topology 'private:s1'|--conf
warning|Not responding|stopped answering
warning|Node unexpectedly rebooted|rebooted
warning|ResumeTimeout reached|powered up
warning|Kill task failed (JobId=12 StepId=batch)|hung GPU driver
warning|Epilog error|epilog
warning|SlurmdSpoolDir is full|free some space
note|private: fan on gpu1|taken
END
}

@test "node-out-of-service: several causes are all found, on inherited lines too" {
    out_of_service DOWN+DRAIN+INVALID_REG 'Low socket*core*thread count, Low CPUs, Low RealMemory : Not responding'
    audit site
    reports '[.findings[] | select(.rule == "node-out-of-service").severity]' '["error","error","warning"]'
    points_at "$(line_of slurm.conf NodeName=DEFAULT)"
}

@test "node-out-of-service: Cores= or AutoDetect is named where it is at fault" {
    append site/gres.conf AutoDetect=nvml
    out_of_service $INVALID "gres/gpu GRES autodetected core affinity 0-4 on node gpu1 doesn't match socket boundaries. (Socket 0 is cores 0-9)."
    audit site
    points_at "gres.conf:2 $(line_of slurm.conf NodeName=DEFAULT)"
    edit site/gres.conf '1s/$/ Cores=0-4/'
    out_of_service $INVALID "gres/gpu GRES core specification 0-4 for node gpu1 doesn't match socket boundaries. (Socket 0 is cores 0-9)"
    audit site
    points_at "gres.conf:1 $(line_of slurm.conf NodeName=DEFAULT)"
}

@test "node-out-of-service: a person's reason is a note, whatever words it borrows" {
    local reason
    for reason in 'new fans' 'Low RealMemory? ask the vendor' 'new fans : Not responding' 'NHC: Low CPUs'; do
        out_of_service DOWN+DRAIN "$reason"
        audit site
        fires node-out-of-service note "Reason=$reason"
        has_no_error
    done
    out_of_service IDLE+DRAIN 'gpufence: gpu-off-bus'
    audit site
    fires node-out-of-service note 'gpufence health has drained gpu1'
}

@test "node-out-of-service: an invalid node is an error under any reason, or none" {
    out_of_service $INVALID 'new fans'
    audit site
    fires node-out-of-service error 'Reason=new fans' 'does not say how'
    out_of_service $INVALID
    audit site
    fires node-out-of-service error 'no Reason'
    ends_with_resume node-out-of-service
}

@test "node-out-of-service passes over nodes that are off, reserved or without GPUs" {
    local state
    for state in IDLE+CLOUD+POWERED_DOWN IDLE+CLOUD+POWER_DOWN ALLOCATED+NOT_RESPONDING+POWERING_UP IDLE+MAINTENANCE; do
        out_of_service "$state"
        audit site
        passes node-out-of-service
    done
    out_of_service $INVALID 'Low RealMemory' '(null)'
    edit site/nodes.txt 's/gpu1/cpu1/g'
    audit site
    passes node-out-of-service
}

@test "a reason is read from one line, from old releases, and never from a comment" {
    out_of_service 'DOWN*+DRAIN' 'Low RealMemory'
    edit site/nodes.txt 's/24.11.5/20.11.9/'
    append site/nodes.txt '   Comment=(null)'
    paste --serial --delimiters ' ' site/nodes.txt >line.txt
    audit line.txt
    fires node-out-of-service error 'less memory'
    lacks "$report" 'only the resume'
    out_of_service IDLE+DRAIN
    append site/nodes.txt '   Comment=was Reason=Low RealMemory'
    audit site
    fires node-out-of-service note 'no Reason'
}

@test "config-not-applied speaks of a drained node, and both rules say what is left to do" {
    out_of_service $INVALID 'gres/gpu count reported lower than configured (3 < 4)'
    edit site/slurm.conf s/gpu:4/gpu:3/
    edit site/gres.conf s/0-3/0-2/
    audit site
    fires config-not-applied warning '3 configured' '4 in effect'
    ends_with_resume config-not-applied
    fires node-out-of-service error 'slurm.conf has been corrected'
    out_of_service IDLE+DRAIN 'gres/gpu count reported lower than configured (3 < 4)' gpu:3
    audit site
    passes config-not-applied
    fires node-out-of-service error 'only the resume is missing'
}

@test "config-not-applied does not take what an invalid node found for the controller's count" {
    out_of_service $INVALID 'gres/gpu count reported lower than configured (3 < 4)' 'gpu:3(S:0)'
    audit site
    passes config-not-applied
}

@test "a snapshot without states says so, and finds nothing from them" {
    out_of_service $INVALID 'Low RealMemory'
    gpufence snapshot site | jq 'del(.cluster.nodes[] | .state, .reason)' >former.json
    audit former.json
    skips node-out-of-service 'did not keep'
}

# with_nodes LINE...: these in place of gpu1, with AutoDetect.
with_nodes() {
    edit site/slurm.conf '/^NodeName=gpu1/d'
    append site/slurm.conf "${@/#/NodeName=}"
    write site/gres.conf AutoDetect=nvml
}

@test "gpu-count-odd: one GPU fewer than nodes like it, on lines of their own" {
    with_nodes 'gpu1 Gres=gpu:h100:3 RealMemory=255100' 'gpu2 Gres=gpu:h100:4 RealMemory=255900' 'gpu[3-4] Gres=gpu:h100:4'
    audit site
    fires gpu-count-odd note 'gpu1 declares 3 GPUs where nodes like it have 4' 'gpu[2-4]' 'nvidia-smi -L'
    has_no_error
}

@test "gpu-count-odd leaves other kinds of node alone" {
    with_nodes 'a[1-8] Gres=gpu:h100:8' 'half Gres=gpu:h100:4' 'type Gres=gpu:l4:7' 'cpus Sockets=1 Gres=gpu:h100:7' \
        'memory RealMemory=64000 Gres=gpu:h100:7' 'many[1-5] Gres=gpu:h100:6' 'mig[1-4] Gres=gpu:1g.10gb:28' 'mig5 Gres=gpu:1g.10gb:21'
    audit site
    passes gpu-count-odd
}

@test "gpu-count-odd gives way to the hardware and to gres.conf" {
    with_nodes 'gpu1 Gres=gpu:3' 'gpu[2-4] Gres=gpu:4'
    audit_node
    passes gpu-count-odd
    fires gpu-unmanaged error
    write site/gres.conf 'NodeName=gpu[1-4] Name=gpu File=/dev/nvidia[0-3]'
    audit site
    passes gpu-count-odd
    fires gpu-unmanaged error
}
