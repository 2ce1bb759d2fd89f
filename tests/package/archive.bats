#!/usr/bin/env bats
# The portable archive, on saved files.

# shellcheck source=SCRIPTDIR/../helpers/archive.bash
source "$BATS_TEST_DIRNAME/../helpers/archive.bash"

examples='/opt/my tools/share/doc/gpufence/examples'

setup_file() {
    build_archive
    export root=$BATS_FILE_TMPDIR/root
    export tree="$root/opt/my tools"
    make_root "$root"
}

setup() {
    cd "$BATS_TEST_TMPDIR" || return
}

teardown() {
    :
}

# As a user with no name, on read-only files, with the system calls of Linux 4.18.
in_root() {
    # shellcheck disable=SC2016 # the inner shell expands them
    unshare --mount --pid --fork bash -ec '
        mount --bind -o ro "$1" "$1"; mount -t proc proc "$1/proc"; mount --rbind /dev "$1/dev"
        exec env -i LANG="${LOCALE-C.utf8}" "$2" /usr/bin/unshare --root "$1" --setuid 4242 --setgid 4242 "${@:3}"
    ' - "$root" "$portable/tests/old-kernel" "$@"
}

gpufence() {
    in_root /bin/gpufence "$@"
}

needs_root() {
    unshare --mount --pid --fork true 2>/dev/null || skip 'it needs root, to make namespaces'
}

@test "it unpacks to one folder of its own name, which any user can read" {
    local name=${archive##*/}
    equal "$name" "$("$tree/bin/gpufence" --version | tr ' ' -)-linux-x86_64.tar.gz"
    equal "$(tar -tf "$archive" | cut -d / -f 1 | sort -u)" "${name%.tar.gz}"
    equal "$(tar -tvf "$archive" | cut -d ' ' -f 1-2 | sort -u | xargs)" \
        '-rw-r--r-- 0/0 -rwxr-xr-x 0/0 drwxr-xr-x 0/0 lrwxr-xr-x 0/0'
}

@test "check, who, top and stranded run in a root that has only glibc 2.28" {
    needs_root
    exits 0 in_root /lib64/libc.so.6
    says 'version 2.28'
    audit --sysroot "$examples/gpu01" "$examples/cluster"
    fires gpu-unmanaged error /dev/nvidia7
    list_gpus --sysroot "$examples/gpu01" "$examples/cluster"
    reports '[.gpus[] | select(.minor == 7).holders[] | [.user, .job]]' '[["alice",1]]'
    exits 0 gpufence top "$examples/cluster"
    says '24 GPUs on 4 nodes: 9 in use, 5 free, 10 stranded'
    exits 0 gpufence stranded "$examples/cluster"
    says '10 of 24 GPUs are stranded'
}

@test "there, each reading command prints what an ordinary build prints here" {
    needs_root
    "$top/scripts/build" src/gpufence
    local inputs=(--sysroot gpu01 cluster) command words locale ours status
    cp -r "$tree"/share/doc/gpufence/examples/* "$root"
    chmod -R a+rX "$root"
    cd "$root"
    for locale in C.utf8 C; do
        for command in {check,'check --diff',who,top,stranded,snapshot,report,evict}" ${inputs[*]}" \
            'explain gpu-unmanaged' 'policy try --slurm-conf cluster/slurm.conf --user root -- --gres=gpu:1 -c20'; do
            read -ra words <<<"$command"
            status=0
            ours=$(env -i LANG=$locale "$build/src/gpufence" "${words[@]}" 2>&1) || status=$?
            ((status < 2)) || fail "$command: $ours"
            LOCALE=$locale exits "$status" gpufence "${words[@]}"
            diff <(without_times <<<"${ours//"$root"/}") <(without_times <<<"$printed")
        done
    done
}

without_times() {
    sed -E 's/[0-9]{10}|[0-9]{4}-[0-9]{2}-[0-9]{2}[ T][0-9:]+/TIME/g'
}

@test "a site's LD_LIBRARY_PATH does not reach it, and its libraries do not reach the programs that it starts" {
    local library
    mkdir modules
    for library in "$tree"/libexec/gpufence/lib/*; do echo broken >"modules/${library##*/}"; done
    write modules/scontrol '#!/bin/sh' "cat /proc/\$\$/environ /proc/\$\$/maps >'$PWD/seen'" 'exit 1'
    chmod +x modules/scontrol
    exits 2 env -i PATH="$PWD/modules:/usr/bin" LD_LIBRARY_PATH="$PWD/modules" \
        SLURM_CONF="$top/examples/cluster/slurm.conf" "$tree/bin/gpufence" top
    equal "$(grep -az ^LD_ seen | tr -d '\0')" "LD_LIBRARY_PATH=$PWD/modules"
    lacks "$(tr -d '\0' <seen)" "$tree"
}

@test "with its bin/ in PATH, man finds its manual, and bash and zsh complete" {
    export PATH=$tree/bin:/usr/bin:/bin
    exits 0 env -u MANPATH man gpufence
    says 'keep each GPU'
    exits 0 env -u MANPATH man --where gpufence.conf
    says "$tree"
    # shellcheck disable=SC2016 # the inner shell expands them
    exits 0 bash -c 'source "$1"; COMP_WORDS=(gpufence str) COMP_CWORD=1; _gpufence gpufence str gpufence
        echo "${COMPREPLY[*]}"' - "$tree/share/bash-completion/completions/gpufence"
    equal "$printed" stranded
    exits 0 timeout 100 zsh -f "$top/tests/helpers/complete.zsh" "$tree/share/zsh/site-functions" 'gpufence fence '
    says enforce
}

@test "setup says which package has what the archive lacks" {
    cp -r "$top/examples/gpu01" .
    cp -r "$top/examples/cluster" gpu01/etc/slurm
    exits 2 "$tree/bin/gpufence" setup --sysroot gpu01 --apply
    says 'is in the package gpufence-slurm'
    exits 2 "$tree/bin/gpufence" setup --sysroot gpu01 --only docker --apply
    says 'is in the package gpufence-docker'
    diff --recursive "$top/examples/cluster" gpu01/etc/slurm
}

@test "each library that it carries has its licence, and none is looked for on the machine that built it" {
    local file package
    for file in "$tree"/libexec/gpufence/lib/*; do
        package=$(grep -l "\"lib/${file##*/}\"" "$portable"/toolchain/conda/conda-meta/*.json)
        package=$(jq --raw-output .name "$package")
        grep -qiE 'GNU (Lesser|Library) General|Redistribution and use|Permission is hereby' \
            --recursive --exclude-dir recipe "$tree/licenses/$package"-[0-9]*
        contains "$(<"$tree/licenses/README")" " $package "
    done
    for package in libbpf elfutils zlib zstd-static; do
        compgen -G "$tree/licenses/$package-[0-9]*/[cCL]*"
    done
    # shellcheck disable=SC2016 # it is the loader's
    equal "$(readelf --dynamic "$tree"/{bin,libexec/gpufence/lib}/* | grep -oP 'PATH\).*\[\K[^]]*' | sort -u | xargs)" \
        '$ORIGIN $ORIGIN/../libexec/gpufence/lib'
}
