#!/usr/bin/env bats
# Command lines as the projects' own guides give them. Each image is a stand-in with the real one's
# name, user, home, variables, entry point and ports, and does what that does with its files.

# shellcheck source=SCRIPTDIR/../helpers/docker.bash
source "$BATS_TEST_DIRNAME/../helpers/docker.bash"

# One lab and one job serve all the lines. The job has GPUs 0 and 1, as a container's first terminal
# has the device number of the stand-in for GPU 0.
setup_file() {
    local why
    why=$(lab possible 2>&1) || skip "$why"
    prepare_lab "$BATS_FILE_TMPDIR"
    guarded_lab
    agent alice --gres=gpu:2 --mem=2G
    local alices=$job
    agent bob --gres=gpu:1
    export bobs=$job job=$alices
}

setup() {
    :
}

teardown() {
    root_shell 'docker ps --all --quiet | xargs --no-run-if-empty docker rm --force' >/dev/null
}

teardown_file() {
    [[ -z ${GPUFENCE_LAB-} ]] || lab down
}

# stand_in NAME PROGRAM [INSTRUCTION...]: an image whose PROGRAM is the script on standard input. As
# in Ubuntu, /root is closed to others. $more is run in the image's folder, as root.
stand_in() {
    local instruction changes=(--change "'ENV PATH=/usr/local/bin:/bin'" --change "'ENV NVIDIA_VISIBLE_DEVICES=all'")
    for instruction in "${@:3}"; do changes+=(--change "${instruction@Q}"); done
    { echo '#!/bin/sh -e' && cat; } | root_shell 'cat >/run/program'
    image "$1" "install -d -m 700 root; install -D /run/program .$2
        printf '#!/bin/sh\nexec sh \"\$@\"\n' | install /dev/stdin bin/bash
        echo root:x:0:0::/root:/bin/bash >etc/passwd; printf '%s\n' root:x:0: video:x:44: users:x:100: >etc/group
        ${more-:}" "${changes[@]}"
}

# typing INPUT LINE: runs the line at a terminal.
typing() {
    in_job 0 "script --quiet --return --command ${2@Q} /dev/null <<<${1@Q}\$'\nexit' | tr -d '\r'"
}

# serves LINE PORT TEXT: the line runs until it is stopped, and its page on the node has the text.
serves() {
    in_job 0 "$1 &>log </dev/null &"
    eventually prints "curl --silent --max-time 5 http://127.0.0.1:$2" "$3" || fail "$(as alice cat log)"
}

is_alices() {
    equal "$(as alice stat --format=%U:%G "$1")" alice:alice
}

@test "Nextflow" {
    stand_in quay.io/nextflow/bash /usr/local/bin/tool <<<'echo done >result'
    in_job 0 'export NXF_TASK_WORKDIR=$PWD/work/ab NXF_BOXID=nxf-1; mkdir -p work/ab; echo tool >work/ab/.command.sh
        docker run -i --cpu-shares 1024 -e "NXF_TASK_WORKDIR" -v $PWD/work:$PWD/work -w "$NXF_TASK_WORKDIR" \
            -u $(id -u):$(id -g) --name $NXF_BOXID quay.io/nextflow/bash /bin/bash -ue $NXF_TASK_WORKDIR/.command.sh </dev/null &&
        docker rm $NXF_BOXID'
    is_alices work/ab/result
}

@test "cwltool" {
    stand_in debian:stable-slim /usr/local/bin/tool <<<'cat "$1" >$TMPDIR/copy; cp $TMPDIR/copy ~/result'
    in_job 0 'mkdir cwl cwl/out cwl/tmp; cd cwl; echo input >input
        docker run -i --mount=type=bind,source=$PWD/out,target=/aBcDeF --mount=type=bind,source=$PWD/tmp,target=/tmp \
            --mount=type=bind,source=$PWD/input,target=/var/lib/cwl/stg1/input,readonly --workdir=/aBcDeF --read-only=true \
            --net=none --log-driver=none --user=$(id -u):$(id -g) --rm --cidfile=$PWD/id.cid --env=TMPDIR=/tmp \
            --env=HOME=/aBcDeF debian:stable-slim tool /var/lib/cwl/stg1/input </dev/null'
    prints 'cat cwl/out/result' input
    is_alices cwl/out/result
}

@test "Toil" {
    stand_in quay.io/ucsc_cgl/samtools /usr/local/bin/samtools 'ENTRYPOINT ["samtools"]' <<<'touch /data/$2.fai; echo indexed'
    as alice sh -c 'mkdir toil; cat >toil/call.py' <<'END'
import os, docker
print(docker.from_env(version="auto").containers.run(
    image="quay.io/ucsc_cgl/samtools", command="faidx ref.fasta", working_dir=os.getcwd(), name="toil--1",
    volumes={os.getcwd(): {"bind": "/data", "mode": "rw"}}, user=f"{os.getuid()}:{os.getgid()}",
    log_config={"type": "journald"}, remove=True, auto_remove=False).decode(), end="")
END
    prints 'cd toil; /usr/bin/python3 call.py' indexed
    is_alices toil/ref.fasta.fai
}

@test "NGC's PyTorch" {
    stand_in nvcr.io/nvidia/pytorch:24.08-py3 /opt/nvidia/nvidia_entrypoint.sh 'WORKDIR /workspace' \
        'ENTRYPOINT ["/opt/nvidia/nvidia_entrypoint.sh"]' <<<'exec "${@:-/bin/bash}"'
    typing 'mkdir -p ~/.cache /usr/local/lib && touch notebook && echo "$(whoami) in $HOME has $(/standin probe)"' \
        'docker run --gpus all --ipc=host --ulimit memlock=-1 --ulimit stack=67108864 -it --rm nvcr.io/nvidia/pytorch:24.08-py3'
    says 'root in /root has 0 1'
}

@test "Text Generation Inference" {
    stand_in ghcr.io/huggingface/text-generation-inference:3.3.5 /usr/local/bin/text-generation-launcher \
        'ENV HF_HOME=/data PORT=80' 'WORKDIR /usr/src' 'ENTRYPOINT ["text-generation-launcher"]' 'CMD ["--json-output"]' \
        <<<'echo "$2 on $(/standin probe)" >$HF_HOME/index.html; exec httpd -f -p $PORT -h $HF_HOME'
    serves 'model=HuggingFaceH4/zephyr-7b-beta volume=$PWD/data
        docker run --gpus all --shm-size 1g -p 8080:80 -v $volume:/data \
            ghcr.io/huggingface/text-generation-inference:3.3.5 --model-id $model' 8080 'HuggingFaceH4/zephyr-7b-beta on 0 1'
    is_alices data/index.html
}

@test "AlphaFold" {
    stand_in alphafold /app/run_alphafold.sh 'WORKDIR /app/alphafold' 'ENTRYPOINT ["/app/run_alphafold.sh"]' \
        <<<'cat /mnt/fasta_path_0/$1 >/mnt/output/ranked_0.pdb; /standin probe; sleep 1'
    as alice sh -c 'mkdir fold fold/out; echo MKV >fold/a.fasta; cat >fold/run_docker.py' <<'END'
import os, docker
from docker import types
container = docker.from_env().containers.run(
    image="alphafold", command=["a.fasta"], remove=True, detach=True, user=f"{os.geteuid()}:{os.getegid()}",
    device_requests=[types.DeviceRequest(driver="nvidia", capabilities=[["gpu"]])],
    mounts=[types.Mount("/mnt/fasta_path_0", os.getcwd(), type="bind", read_only=True),
            types.Mount("/mnt/output", os.path.abspath("out"), type="bind")],
    environment={"NVIDIA_VISIBLE_DEVICES": "all", "TF_FORCE_UNIFIED_MEMORY": "1"})
print(b"".join(container.logs(stream=True)).decode(), end="")
END
    prints 'cd fold; /usr/bin/python3 run_docker.py' '0 1'
    is_alices fold/out/ranked_0.pdb
}

@test "cog" {
    stand_in r8.im/team/model /root/.pyenv/shims/python 'ENV PATH=/root/.pyenv/shims:/root/.pyenv/bin:/bin' \
        'WORKDIR /src' 'EXPOSE 5000' 'CMD ["python", "-m", "cog.server.http"]' \
        <<<'echo "$2 on $(/standin probe)" >index.html; exec httpd -f -p 5000'
    serves 'docker run -d -p 5000:5000 --gpus all r8.im/team/model' 5000 'cog.server.http on 0 1'
}

@test "a dev container" {
    more='echo vscode:x:1000:1000::/home/vscode:/bin/bash >>etc/passwd; echo vscode:x:1000: >>etc/group
        install -d -o 1000 -g 1000 home/vscode' stand_in mcr.microsoft.com/devcontainers/base:ubuntu /usr/local/bin/install-tool \
        <<<'echo "$1" >/usr/local/$1'
    as alice sh -c 'mkdir -p project/.devcontainer; cat >project/.devcontainer/Dockerfile' <<'END'
FROM mcr.microsoft.com/devcontainers/base:ubuntu
RUN install-tool built
END
    in_job 0 'cd project; docker build -f .devcontainer/Dockerfile -t vsc-project .devcontainer &&
        docker run --sig-proxy=false -d --mount type=bind,source=$PWD,target=/workspaces/project,consistency=cached \
            --mount type=volume,src=vscode,dst=/vscode -l devcontainer.local_folder=$PWD --name dev --entrypoint /bin/sh \
            vsc-project -c "echo Container started; while sleep 1000; do :; done"'
    prints 'docker exec -i -u root dev /bin/sh -c "install-tool later; cat /usr/local/built /usr/local/later" </dev/null' $'built\nlater'
    prints 'docker exec -i -u vscode -w /workspaces/project dev /bin/sh -c "touch ~/.history; whoami; echo \$HOME; ls -A" </dev/null' \
        $'vscode\n/home/vscode\n.devcontainer'
    # As with "containerUser": "vscode".
    in_job 0 'docker run --rm -u vscode -v $PWD/project:/workspaces/project vsc-project touch /workspaces/project/made'
    is_alices project/made
}

@test "vLLM" {
    stand_in vllm/vllm-openai:latest /usr/local/bin/vllm 'WORKDIR /vllm-workspace' 'ENTRYPOINT ["vllm", "serve"]' <<'END'
mkdir -p ~/.cache/vllm ~/.cache/huggingface/hub; cd ~/.cache/huggingface/hub
echo "$3 for $HF_TOKEN on $(/standin probe)" >index.html; exec httpd -f -p 8000
END
    serves 'HF_TOKEN=word; docker run --runtime nvidia --gpus all -v ~/.cache/huggingface:/root/.cache/huggingface \
        --env "HF_TOKEN=$HF_TOKEN" -p 8000:8000 --ipc=host vllm/vllm-openai:latest --model Qwen/Qwen3-0.6B' \
        8000 'Qwen/Qwen3-0.6B for word on 0 1'
    is_alices .cache/huggingface/hub/index.html
}

@test "Ollama, for one user and then another" {
    stand_in ollama/ollama /bin/ollama 'ENV OLLAMA_HOST=0.0.0.0:11434' 'EXPOSE 11434' \
        'ENV NVIDIA_DRIVER_CAPABILITIES=graphics,compute,utility' 'ENTRYPOINT ["/bin/ollama"]' 'CMD ["serve"]' <<'END'
cd ~/.ollama
[ $1 = serve ] || { touch $2; exec ls; }
/standin probe >index.html; exec httpd -f -p $OLLAMA_HOST
END
    local line='docker run -d --gpus=all -v ollama:/root/.ollama -p 11434:11434 --name ollama ollama/ollama'
    serves "$line" 11434 '0 1'
    typing '' 'docker exec -it ollama ollama run llama3'
    says llama3
    # The node has that port only once.
    in_job 0 'docker stop -t 0 ollama'

    job=$bobs
    serves "$line" 11434 "$(inside "$job" 'standin probe')"
    prints 'docker exec ollama ollama run gemma' $'gemma\nindex.html'
}

@test "Triton, where the site allows the node's network" {
    more='chown -R 1000:1000 opt/tritonserver' stand_in nvcr.io/nvidia/tritonserver:24.08-py3 /opt/tritonserver/bin/tritonserver \
        'ENV PATH=/opt/tritonserver/bin:/bin' 'WORKDIR /opt/tritonserver' \
        <<<'echo "$(ls ${1#*=}) on $(/standin probe)" >index.html; exec httpd -f -p 8000'
    local line='docker run --gpus=1 --rm --net=host -v ${PWD}/model_repository:/models nvcr.io/nvidia/tritonserver:24.08-py3 \
        tritonserver --model-repository=/models'
    as alice mkdir -p model_repository/densenet_onnx
    refuses "$line" '--network host is refused'
    settings '[docker]' 'engine = /run/docker.sock' 'host_network = yes'
    lab run services reload-daemon
    eventually in_job 0 'docker create --net=host standin -'
    serves "$line" 8000 'densenet_onnx on 0'
}

@test "Jupyter" {
    more='echo jovyan:x:1000:100::/home/jovyan:/bin/bash >>etc/passwd; install -d -o 1000 -g 100 -m 2770 home/jovyan{,/work} opt/conda' \
        stand_in quay.io/jupyter/scipy-notebook:latest /usr/local/bin/start-notebook.py 'USER 1000' 'ENV HOME=/home/jovyan' \
        'WORKDIR /home/jovyan' 'EXPOSE 8888' 'CMD ["start-notebook.py"]' \
        <<<'mkdir ~/.local /opt/conda/pkgs; id -un >work/index.html; exec httpd -f -p 8888 -h work'
    serves 'mkdir notes; cd notes; docker run --rm -p 10000:8888 --group-add users -v "${PWD}":/home/jovyan/work \
        quay.io/jupyter/scipy-notebook:latest' 10000 jovyan
    is_alices notes/index.html
}

@test "ROCm's PyTorch" {
    stand_in rocm/pytorch:latest /usr/local/bin/rocm-smi 'WORKDIR /var/lib/jenkins' 'CMD ["/bin/bash"]' <<<'/standin probe'
    typing 'mkdir ~/.cache && echo "$(whoami) has $(rocm-smi)"' \
        'docker run -it --cap-add=SYS_PTRACE --security-opt seccomp=unconfined --device=/dev/kfd --device=/dev/dri \
            --group-add video --ipc=host --shm-size 8G rocm/pytorch:latest'
    says 'root has 0 1'
}
