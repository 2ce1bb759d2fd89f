#!/usr/bin/env bats
# Each kind of job gets its grant, finds its GPUs by the rule that CUDA follows, and loses them.

# shellcheck source=SCRIPTDIR/../helpers/fence.bash
source "$BATS_TEST_DIRNAME/../helpers/fence.bash"

# bats test_tags=vm
@test "CUDA finds the job's own GPUs, though Slurm exports the host's numbers" {
    open_lab
    occupy 5
    numbers() {
        as alice srun --gres=gpu:3 "$@" 2>/dev/null
    }
    equal "$(numbers printenv CUDA_VISIBLE_DEVICES)" 5,6,7
    fence enforce
    # /dev/nvidia7 is the first of the three on the PCI bus.
    equal "$(numbers bash -c 'echo $CUDA_VISIBLE_DEVICES $ROCR_VISIBLE_DEVICES; standin cuda')" \
        $'1,2,0 1,2,0\n5 6 7'
    equal "$(numbers --ntasks 3 --gpu-bind single:1 standin cuda | sort | xargs)" '5 6 7'
}

@test "steps of a batch job each find the GPUs that Slurm gave them" {
    fenced_lab
    occupy 2
    agent alice --gres=gpu:2 --ntasks 2
    equal "$(inside "$job" 'standin cuda')" '2 3'
    inside "$job" 'srun --exact -n1 --gres=gpu:1 sleep 600 &>/dev/null &'
    eventually root_shell 'pgrep --uid alice --exact sleep'
    equal "$(inside "$job" 'srun --exact -n1 --gres=gpu:1 standin cuda')" 3
}

@test "where Slurm confines too, its narrower filters hold and its numbers stay" {
    with_plugin
    lab_up
    fence enforce
    occupy 1
    agent alice --gres=gpu:2
    equal "$(inside "$job" 'printenv CUDA_VISIBLE_DEVICES; standin cuda')" $'0,1\n1 2'
    equal "$(inside "$job" 'srun --gres=gpu:1 standin probe')" 1
    prints_no denied gpufence fence log
}

@test "an allocation keeps its grant between steps, and loses it at its end" {
    fenced_lab
    occupy 1
    equal "$(as alice salloc --quiet --gres=gpu:1 sh -c 'srun standin cuda; standin probe; sleep 1; srun standin cuda')" \
        $'1\nnone\n1'
    as alice salloc --quiet --gres=gpu:1 true
    cancel 1
    eventually has_no_entry
}

@test "the extern step has the job's GPUs, as an adopted login would" {
    append "$conf/slurm.conf" PrologFlags=Alloc,Contain
    fenced_lab
    occupy 1
    as alice salloc --no-shell --gres=gpu:1
    eventually root_shell "grep -q '\"cgroup\":\"' /run/gpufence/jobs/@2@n1.json"
    equal "$(root_shell "cd $(job_cgroup 2)/step_extern; [[ ! -d user ]] || cd user/task_*
        echo \$\$ >cgroup.procs; exec setpriv --reuid alice standin probe")" 1
    lab run scancel 1 2
    eventually has_no_entry
}

@test "each task of an array, and each part of a heterogeneous job, has its own" {
    with_second_node
    fenced_lab
    as alice sbatch --nodelist n1 --wait --array=1-3 --gres=gpu:1 --output=array.%a --error=/dev/null \
        --wrap 'standin cuda; until [ $(cat array.* | wc -l) = 3 ]; do sleep 0.1; done'
    equal "$(root_shell 'sort /home/alice/array.*' | xargs)" '0 1 2'
    eventually has_no_entry
    equal "$(as alice srun --label -w n1 --gres=gpu:1 : -w n2 --gres=gpu:2 standin cuda | sort)" $'0: 0\n1: 4 5'
}

@test "a job that is requeued gets its new GPUs and not its old, and one that is suspended keeps its own" {
    fenced_lab
    agent alice --gres=gpu:1
    local first=$job
    lab run scontrol suspend "$first"
    equal "$(as bob srun --gres=gpu:1 standin probe)" 1
    lab run scontrol resume "$first"
    equal "$(inside "$first" 'standin probe')" 0

    lab run scontrol requeuehold "$first"
    eventually is_in_state "$first" PENDING
    eventually has_no_entry
    root_shell 'rm /home/alice/in.*'
    occupy 1
    lab run scontrol release "$first"
    lab run scontrol update JobId="$first" StartTime=now
    eventually root_shell "test -p /home/alice/in.$first"
    equal "$(inside "$first" 'standin probe; standin cuda')" $'1\n1'
}

@test "a requeued job that comes back so soon that slurmd skips its prolog is fenced too" {
    fenced_lab
    occupy 1
    start alice 'standin probe >>seen; sleep 600' --gres=gpu:1
    local runs
    for runs in 1 2 3; do
        eventually root_shell "test \$(wc -l </home/alice/seen) = $runs"
        lab run scontrol requeue "$job"
        eventually is_in_state "$job" PENDING
        # It must not depend on what is stored of the former run, which a full disk loses.
        lab run rm /run/gpufence/state.json
        lab run scontrol update JobId="$job" StartTime=now+1
        # slurmd forgets the former run only if it has looked at no other job for two seconds.
        until is_in_state "$job" RUNNING 2>/dev/null; do lab run srun true; done
    done
    equal "$(as alice sort --unique seen)" 1
}

@test "a job on two nodes has each node's own, even if a step starts on the second alone" {
    with_second_node
    fenced_lab
    start bob 'sleep 600' --gres=gpu:2 --nodelist n2
    equal "$(as alice srun --label --nodes 2 --gres=gpu:1 standin cuda | sort)" $'0: 0\n1: 6'
    equal "$(as alice salloc --quiet --nodes 2 --gres=gpu:1 srun --nodes 1 --nodelist n2 standin probe)" 6
}

@test "a job with GPUs of two types has both" {
    edit "$conf/slurm.conf" 's/gpu:8/gpu:big:4,gpu:small:4/'
    write "$conf/gres.conf" 'Name=gpu Type=big File=/dev/nvidia[0-3]' 'Name=gpu Type=small File=/dev/nvidia[4-7]'
    fenced_lab
    equal "$(reach --gres=gpu:big:1,gpu:small:1)" '0 4'
}

shares_one_gpu() {
    edit "$conf/slurm.conf" "s/^GresTypes=gpu/&,$1/; s/Gres=gpu:8/&,$1:$2/"
    append "$conf/gres.conf" "Name=$1 Count=$2"
    fenced_lab
    occupy 7
    agent bob --gres="$1:1"
    equal "$(as alice srun --gres="$1:2" bash -c 'standin probe; standin cuda')" $'7\n7'
    equal "$(inside "$job" 'standin probe; standin cuda')" $'7\n7'
}

@test "shards share one GPU, and reach no other" {
    shares_one_gpu shard 32
}

@test "MPS slices share one GPU, and reach no other" {
    shares_one_gpu mps 800
}

@test "a dynamic node's GPUs come from slurmd's command line" {
    append "$conf/slurm.conf" MaxNodeCount=4 TreeWidth=65533 SlurmdPort=17009
    fenced_lab
    root_shell "setsid --fork slurmd -D -Z -N d1 --conf 'CPUs=2 RealMemory=1000 Gres=gpu:8' &>/dev/null </dev/null"
    eventually root_shell 'test -e /run/gpufence/rosters/d1.json'
    report=$(lab run cat /run/gpufence/rosters/d1.json)
    reports '[.doubt, ([.cards[].idx] | sort)]' '[null,[0,1,2,3,4,5,6,7]]'
    lab run pkill --full '^slurmd -D -Z'
}

@test "a dynamic node without -N goes by its whole host name" {
    append "$conf/slurm.conf" MaxNodeCount=4 TreeWidth=65533 SlurmdPort=17009
    fenced_lab
    root_shell "setsid --fork unshare --uts sh -c 'hostname d2.example.test
        exec slurmd -D -Z --conf \"CPUs=2 RealMemory=1000 Gres=gpu:8\"' &>/dev/null </dev/null"
    eventually root_shell 'ls /run/gpufence/rosters/d2*'
    report=$(lab run cat /run/gpufence/rosters/d2.example.test.json)
    reports '[.doubt, ([.cards[].idx] | sort)]' '[null,[0,1,2,3,4,5,6,7]]'
    lab run pkill --full '^slurmd -D -Z'
}

@test "a dynamic node that detects its own GPUs is fenced by what it told the controller" {
    fenced_lab
    # What a slurmd that does so leaves: a list of GPUs without numbers.
    local file=/run/gpufence/rosters/n1.json roster
    roster=$(lab run cat $file | jq '.awaits_gres = true | .cards[] += {idx: null, managed: false}')
    root_shell "cat >$file" <<<"$roster"
    occupy 1
    equal "$(as alice srun --gres=gpu:1 bash -c 'standin probe; standin cuda')" $'1\n1'
}

@test "where Slurm confines, the numbers are the job's own and are not taken for IDX" {
    edit "$conf/slurm.conf" 's/gpu:8/gpu:7/'
    write "$conf/gres.conf" 'Name=gpu File=/dev/nvidia[1-7] Flags=no_gpu_env'
    with_plugin
    lab_up
    fence enforce
    occupy 1
    equal "$(as alice env CUDA_VISIBLE_DEVICES=0,1 srun --gres=gpu:2 standin cuda)" '2 3'
    equal "$(as alice env CUDA_VISIBLE_DEVICES=1 srun --gres=gpu:2 standin cuda)" 3
}

# bats test_tags=vm
@test "under PrologFlags=RunInJob the extern step begins and ends the job, with no notice" {
    fenced_lab
    lab run slurmd -V | awk '{ exit $2 < "24.05" }' || skip 'this Slurm has no RunInJob'
    append "$conf/slurm.conf" PrologFlags=Contain,RunInJob
    lab restart
    occupy 1
    as alice salloc --no-shell --gres=gpu:1
    eventually root_shell "grep -q '\"cgroup\":\"' /run/gpufence/jobs/@2@n1.json"
    equal "$(as alice srun --jobid 2 bash -c 'standin probe; standin cuda')" $'1\n1'
    prints_no 'runs without the fence' gpufence fence log
    lab run scancel 1 2
    eventually has_no_entry
}

# Slurm 24.11 does that in one thread, while another ends the extern step.
@test "a job's end is noticed though slurmstepd has taken the user's ids" {
    ! in_vm && [[ -z ${GPUFENCE_SLURM-} ]] || skip "it builds a plugin for this machine's Slurm"
    fenced_lab
    cc -shared -fPIC -o "$GPUFENCE_LAB/bin/as-alice.so" -x c - <<'END'
#include <slurm/slurm.h>
#include <slurm/spank.h>
#include <unistd.h>
SPANK_PLUGIN(as_alice, 1)
int slurm_spank_job_epilog(spank_t spank, int count, char **arguments) { return seteuid(2001); }
END
    edit "$conf/plugstack.conf" '1i required /run/lab/bin/as-alice.so'
    lab restart
    occupy 1
    eventually has_status '[.jobs[].job]' '[1]'
    cancel 1
    eventually has_no_entry
}

@test "the plugin needs libc alone, and exports only what Slurm looks for" {
    local plugin=$build/src/spank_gpufence.so
    equal "$(readelf --dynamic "$plugin" | grep NEEDED | grep -vcE '\[(libc|libdl|ld-linux.*)\.so')" 0
    contains "$(readelf --dynamic "$plugin")" NODELETE
    equal "$(nm --dynamic --defined-only --format=just-symbols "$plugin" | LC_ALL=C sort | xargs)" \
        "$(echo plugin_{name,type,version} slurm_spank_{exit,init,job_{epi,pro}log,task_{exit,init,post_fork}} spank_plugin_version)"
}
