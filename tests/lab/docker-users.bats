#!/usr/bin/env bats
# The image's user is the caller in disguise, and has no power on the node beyond the caller's.

# shellcheck source=SCRIPTDIR/../helpers/docker.bash
source "$BATS_TEST_DIRNAME/../helpers/docker.bash"

# The first id of alice's block, in the default range.
readonly block=$((0x80000000 + 2001 * 65536))

# One lab and one job serve all the tests.
setup_file() {
    local why
    why=$(lab possible 2>&1) || skip "$why"
    prepare_lab "$BATS_FILE_TMPDIR"
    guarded_lab
    root_shell 'groupadd --force --gid 3000 project; usermod --append --groups project alice'
    local files='printf "%s\n" root:x:0:0::/root:/bin/sh web:x:33:33::/srv:/bin/sh dev:x:1000:100::/home/dev:/bin/sh >etc/passwd
        printf "%s\n" root:x:0: web:x:33:dev users:x:100: nogroup:x:65534: >etc/group
        install -d -m 700 root; install -d -m 750 -o 1000 -g 100 home/dev; install -d -m 700 -o 33 -g 33 srv
        echo page >srv/page; chown 33:33 srv/page; echo tool >root/tool; mkdir opt; echo seed >opt/seed'
    image rooted "$files"
    image homely "$files" "--change 'USER dev' --change 'VOLUME /srv'"
    agent alice --gres=gpu:1
    export job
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

# with_settings LINE: the only one in [docker], besides the engine.
with_settings() {
    local before
    before=$(lab run stat --format=%i.%y /run/gpufence/state.json)
    settings '[docker]' 'engine = /run/docker.sock' "$@"
    lab run services reload-daemon
    eventually root_shell "[ \"\$(stat --format=%i.%y /run/gpufence/state.json)\" != '$before' ]"
}

# bats test_tags=vm
@test "the image's root has its home and files, writes to a bind as the caller, and can be copied from" {
    prints 'mkdir work; docker run -d --name aa -v $PWD/work:/root/.cache/hub -v seeded:/opt rooted /standin hold >/dev/null
        docker exec aa sh -c "id -un; cat ~/tool /opt/seed; mkdir ~/.cache/pip /usr; echo new >/etc/new; touch ~/.cache/hub/model; /standin probe"' \
        $'root\ntool\nseed\n0'
    prints 'stat -c %U:%G work/model; docker exec -u web aa sh -c "echo \$HOME; echo more >>~/page"' $'alice:alice\n/srv'
    prints 'docker cp aa:/srv/page - | tar -xO; docker stop -t 0 aa; docker cp aa:/etc/new - | tar -xO' $'page\nmore\naa\nnew'
    equal "$(lab run docker run --rm rooted cat /srv/page)" page
}

@test "another user of the image's is the caller too, and exec can be any user" {
    in_job 0 'mkdir notes; docker run -d --name aa -v $PWD/notes:/home/dev/work --tmpfs /t:uid=1000,mode=700 homely /standin hold'
    prints 'docker exec aa sh -c "id -u; id -g; cd; pwd; touch own work/note /t/t; ! touch /etc/x 2>/dev/null"; stat -c %U:%G notes/note' \
        $'1000\n100\n/home/dev\nalice:alice'
    in_job 0 'docker exec aa id -Gn'
    says web
    prints 'docker exec -u root aa sh -c "touch /etc/x /home/dev/work/roots; stat -c %U /etc/x ~dev/own /srv/page"; stat -c %u notes/roots' \
        $'root\ndev\nweb\n'"$block"
    prints 'docker exec -u $(id -u):$(id -g) aa id -un; docker exec -t -u 33:33 aa sh -c "echo seen >/dev/stdout"' $'dev\nseen\r'
    in_job 0 'docker exec -d -u web aa /standin hold /dev/nvidia0'
    eventually has_holders 1
    reports '.gpus[].holders[] | [.uid, .job, .entitled]' "[$((block + 33)),$job,true]"
    refuses 'docker exec -u 70000 aa true' '--user 70000:0 is refused'
    prints 'docker restart -t 0 aa; docker stop -t 0 aa; docker start aa; docker exec aa stat -c %U /etc/x /home/dev/own' \
        $'aa\naa\naa\nroot\ndev'

    prints 'docker run --rm -u root -v $PWD/notes:/home/dev/work homely sh -c "cd ~dev/work; rm roots; touch again"; stat -c %U notes/*' \
        $'alice\nalice'
    in_job 0 'docker run --rm rooted su web -c id'
    says 'uid=33(web) gid=33(web)'
    prints 'docker run --rm rooted sh -c "echo \$\$"' 1
    prints 'docker run --rm --cap-drop ALL --cap-add chown rooted grep CapEff /proc/self/status | cut -f2' 0000000000000001
}

@test "any user of the image's listens on port 80, and reaches the caller's other containers" {
    in_job 0 'docker network create net; docker run -d --name web --network net -p 127.0.0.1:8080:80 rooted su web -c "httpd -f -p 80 -h /srv"'
    eventually prints 'curl --silent http://127.0.0.1:8080/page' page
    prints 'docker run --rm --network net rooted su dev -c "wget -qO- http://web/page"' page
}

@test "dpkg installs a package, with its owners and modes" {
    root_shell 'rm -rf /tmp/package; mkdir -p /tmp/package/{DEBIAN,usr/bin,var/lib/tool}; cd /tmp/package
        printf "%s\n" "Package: tool" "Version: 1" "Architecture: all" "Maintainer: none" "Description: a tool" >DEBIAN/control
        printf "#!/bin/sh\nchown web:web /var/lib/tool\n" | install /dev/stdin DEBIAN/postinst
        printf "#!/bin/sh\necho installed\n" | install -m 2755 -g 33 /dev/stdin usr/bin/tool
        dpkg-deb -Zgzip --build . /tmp/tool.deb' >/dev/null
    image debian 'printf "%s\n" root:x:0:0::/root:/bin/sh web:x:33:33::/:/bin/sh >etc/passwd; echo web:x:33: >etc/group
        programs=$(command -v dpkg dpkg-deb dpkg-split tar); mkdir -p var/lib/dpkg var/log; touch var/lib/dpkg/status
        cp --parents -L --remove-destination $programs $(ldd $programs | grep -o "[[:space:]]/[^ ]*" | sort -u) .'
    in_job 0 'docker run --rm -v /tmp/tool.deb:/tool.deb debian sh -ec "/usr/bin/dpkg --force-bad-path -i /tool.deb; tool; stat -c %u:%g:%a /usr/bin/tool /var/lib/tool"'
    says $'installed\n0:33:2755\n33:33:755'
}

@test "the container's root is denied root's and other users' files, mounts, devices and raw sockets" {
    root_shell 'rm -rf /var/tmp/site; mkdir -m 1777 /var/tmp/site; cd /var/tmp/site; umask 077
        for name in root bob group closed; do echo $name >$name; done; mkdir -m 755 folder
        chown bob:alice bob; chgrp project group; chmod 640 group; chgrp alice closed; chmod 604 closed; mknod -m 666 device c 1 5'
    local each options='-v /var/tmp/site:/s -w /s' attempts=(
        'cat root' 'cat bob' 'cat closed' 'su web -c "cat closed"' 'touch folder/new' 'chmod 644 root' 'chown 0 bob' 'mv bob mine'
        'mount -t tmpfs none /opt' 'mknod /tmp/disk c 1 5' 'head -c 1 device' 'ip link set lo down'
        'arping -c 1 -D -I lo 127.0.0.1 2>&1 | grep -v "not permitted" | grep .' 'unshare -U true' 'hostname other'
    )
    local script='' expected=''
    for each in "${!attempts[@]}"; do
        script+="{ ${attempts[each]}; } >/dev/null 2>&1 && echo $each"$'\n'
        [[ ${attempts[each]} == su* ]] || expected+=$each$'\n'
    done
    as alice tee attempts <<<"$script cat group" >/dev/null
    prints "docker run --rm -i $options rooted sh <attempts" group
    options+=' --cap-add SYS_ADMIN --cap-add NET_ADMIN --security-opt seccomp=unconfined --security-opt apparmor=unconfined'
    equal "$(root_shell "docker run --rm -i $options rooted sh" <<<"$script" | grep -vx 3)" "${expected%$'\n'}"

    in_job 0 'docker run -d --name aa -v $PWD:/h rooted /standin hold'
    prints 'docker exec aa sh -c "cp /standin /h/sly; chmod 6755 /h/sly; grep -E \"^(CapBnd|NoNewPrivs|Seccomp):\" /proc/self/status | cut -f2"; stat -c %U sly' \
        $'00000000800400fb\n1\n2\nalice'
    local pid
    pid=$(pid_of aa)
    equal "$(lab run awk '$2 < 2^31 { print $1, $2, $3 }' "/proc/$pid/uid_map" "/proc/$pid/gid_map")" $'0 2001 1\n0 2001 1'
    in_job fails "nsenter --preserve-credentials --user=/proc/$pid/ns/user true"
    says 'Permission denied'
}

# hold_root NAME: a process of alice's, outside the container, gets its / as her working folder. She
# could pass such a descriptor out herself. It runs each line that is written to /tmp/orders.
hold_root() {
    root_shell "rm -f /tmp/orders; mkfifo -m 666 /tmp/orders; cd /proc/$(pid_of "$1")/root
        setsid --fork setpriv --reuid 2001 --regid 2001 --clear-groups bash <>/tmp/orders &>/dev/null"
}

# outside LINE: all that it prints there.
outside() {
    root_shell "rm -f /tmp/said; echo '{ $1; } >/tmp/saying 2>&1; mv /tmp/saying /tmp/said' >/tmp/orders"
    eventually lab run test -e /tmp/said
    printed=$(lab run cat /tmp/said)
}

@test "from outside, the user can neither swap what root relies on nor change a stopped container" {
    in_job 0 'docker run -d --name aa rooted sh -c "ln -s /etc/passwd /link; exec /standin hold"'
    hold_root aa
    outside 'mv opt moved && echo moved; for name in dev proc sys; do mv -T $name gone || rmdir $name || echo stays; done 2>/dev/null'
    equal "$printed" $'moved\nstays\nstays\nstays'
    local root
    root=$(lab run docker inspect --format '{{.GraphDriver.Data.MergedDir}}' "$(id_of aa)")
    eventually lab run test -L "$root/link"
    exits 1 lab run cat "$root/link"
    says 'Too many levels of symbolic links'

    in_job 0 'docker stop -t 0 aa'
    outside 'ln -s / swapped'
    says 'Read-only file system'
    root_shell 'echo exit >/tmp/orders'

    in_job 0 'docker start aa'
    hold_root aa
    outside 'echo saved >result; exec 3>open'
    in_job 0 'docker stop -t 0 aa'
    refuses 'docker start aa' 'this container cannot start again'
    prints 'docker cp aa:/result - | tar -xO' saved
    root_shell 'echo exit >/tmp/orders'
}

@test "a new volume starts with the image's files and owners, once" {
    prints 'docker run --rm -v site:/srv rooted sh -c "stat -c %U:%a /srv; stat -c %U /srv/page; echo changed >/srv/page"' $'web:700\nweb'
    prints 'docker run --rm -v site:/srv rooted cat /srv/page; docker run --rm -v bare:/srv:nocopy rooted ls /srv' changed
    prints 'docker run --rm -v data:/opt -v fresh:/none homely sh -c "cat /opt/seed; touch /opt/own /none/own"' seed
    prints 'docker run --rm -v data:/opt rooted stat -c %U /opt/own' root
    prints 'docker run --rm -u $(id -u):$(id -g) -v plain:/opt rooted sh -c "touch /opt/own; stat -c %u /opt/seed"' 2001

    # The link is followed in the image, and not on the node.
    image linked 'ln -s /etc/ssh keys; ln -s /etc/shadow tmp/shadow'
    prints 'docker run --rm -v links:/tmp linked readlink /tmp/shadow; docker run --rm -v keys:/keys linked ls /keys/' /etc/shadow
}

@test "docker cp and export show the container's files and owners, also once it is kept" {
    local shared=$job
    agent alice
    in_job 0 'echo given >given; docker run -d --name plain rooted /standin hold; docker run -d --name aa -v kept:/data -v /data/inner homely /standin hold
        docker exec plain sh -c "echo result >/root/result"; docker cp given aa:/root
        docker exec -u root aa sh -ec "cd /root; mkdir -p out/sub; echo one >out/sub/é; echo two >../opt/two; ln ../opt/two out/two
            ln ../opt/two out/again; ln out/sub/é out/twin; ln -s sub/é out/link; ln -s /root/out /short; touch out.not
            ln -s /data to; cd /data; echo named >file; ln file same; echo nameless >inner/file; ln -s /opt/two home"'
    local owners='tar -tv --warning=none --numeric-owner | awk "/(tool|given)$/ { print \$2 }"'
    prints "docker cp aa:/root - | $owners | sort; docker export aa | $owners" $'0/0\n1000/100\n1000/100\n0/0'
    cancel "$job"
    eventually has_kept 2

    job=$shared
    local plain aa
    plain=$(lab run docker ps --all --quiet --filter ancestor=rooted) aa=$(lab run docker ps --all --quiet --filter ancestor=homely)
    prints "docker cp $plain:/root/result - | tar -xO; docker export $aa | $owners" $'result\n1000/100\n0/0'
    prints "docker cp $aa:/root/out back; cd back; find . -mindepth 1 | LC_ALL=C sort | xargs; cat again link twin two" \
        $'./again ./link ./sub ./sub/é ./twin ./two\ntwo\none\none\ntwo'
    prints "docker cp $aa:/short/two single; docker cp -L $aa:/short/link followed; mkdir flat; docker cp $aa:/short/sub/. flat; cat single followed flat/*" \
        $'two\none\none'
    prints "docker cp $aa:/ - | tar -xO ./root/tool 2>/dev/null" tool
    in_job fails "docker cp $aa:/none ."

    # A named volume, and a nameless one inside it.
    prints "docker cp $aa:/data/file - | tar -xO; docker cp -L $aa:/data/home two.copy; docker cp $aa:/root/to/inner/file inner; cat two.copy inner" \
        $'named\ntwo\nnameless'
    prints "docker cp $aa:/data data; docker cp $aa:/ - | tar -xO ./data/file ./data/inner/file 2>/dev/null | sort; cat data/same data/inner/file" \
        $'named\nnameless\nnamed\nnameless'
    in_job fails "docker cp $aa:/data/none ."
    has_kept 2

    in_job 0 "docker rm $aa"
    as alice srun --quiet docker run --rm rooted true
    eventually root_shell "! ls /run/gpufence/user-maps/$aa*"
    root_shell "ls /run/gpufence/user-maps/$plain*"
}

@test "a mount that the engine keeps after a stop is writable, and has the container's ids" {
    in_job 0 'docker run -d --name aa rooted sh -c "truncate -s 50M /large; exec /standin hold"'
    local id root
    id=$(id_of aa)
    root=$(lab run docker inspect --format '{{.GraphDriver.Data.MergedDir}}' "$id")
    eventually lab run test -s "$root/large"
    # An export that nobody reads holds the mount.
    root_shell "setsid --fork sh -c 'docker export $id | { head -c 1 >/tmp/begun; until [ -e /tmp/over ]; do sleep 1; done; }' </dev/null &>/dev/null"
    eventually lab run test -s /tmp/begun
    in_job 0 'docker stop -t 0 aa'
    equal "$(root_shell "mkdir $root/new; stat -c %u $root/srv/page; touch /tmp/over")" 33
}

@test "with the caller's own numbers, a container has the node's ids and nothing else" {
    in_job 0 'docker run -d --name aa --user $(id -u):$(id -g) rooted /standin hold'
    prints 'docker exec aa sh -c "id -u; id -G; echo \$HOME; ! cat /root/tool 2>/dev/null"' $'2001\n2001 3000\n/'
    refuses 'docker exec -u root aa true' '--user root is refused'

    # The engine keeps its mount through a restart, in which root makes folders there.
    hold_root aa
    outside 'touch tmp/before && echo made'
    equal "$printed" made
    prints 'docker restart -t 0 aa; docker exec aa sh -c "touch /tmp/after; ls /tmp"' $'aa\nafter\nbefore'
    outside 'ln -s / tmp/swapped'
    says 'Read-only file system'
    root_shell 'echo exit >/tmp/orders'
}

# runs_as_caller REASON
runs_as_caller() {
    in_job 0 'docker run --rm -v fallback:/opt rooted sh -c "touch ~/file /opt/file; echo \$(id -un) \$(id -u) \$(cat /opt/seed)"'
    says "gpufence: this container runs as you, and not as its image's user, as $1"
    says 'alice 2001 seed'
}

@test "if a reserved id is someone's, the container runs as the caller and says so" {
    local file line reason
    while IFS='|' read -r file line reason; do
        root_shell "cp -p /etc/$file /run/before || touch /run/before; echo $line >>/etc/$file" 2>/dev/null
        runs_as_caller "$reason"
        root_shell "cat /run/before >/etc/$file; rm /run/before"
    done <<END
passwd|carol:x:$((block + 4321)):100::/:/bin/sh|an account or a group has the reserved id $((block + 4321))
group|far:x:4000000000:|an account or a group has the reserved id 4000000000
subuid|bob:2147400000:100000|/etc/subuid or /etc/subgid has reserved ids
END
    with_settings 'id_range = 500000000-500140000'
    prints 'mkdir range; docker run --rm -v $PWD/range:/r rooted sh -c "touch /r/f; chown 33 /r/f"; stat -c %u range/f' \
        $((7630 * 65536 + 33))
    local job
    agent bob
    in_job 0 'docker run --rm rooted id -un'
    says $'other users have all of [docker] id_range\nbob'
    cancel "$job"
    with_settings
}

@test "crun does the same" {
    local crun=crun
    # crun does not run on hybrid cgroups, and under v1 cannot write its device list below Slurm's.
    if ! under_cgroup_v2; then
        crun=/tmp/crun
        lab run install /dev/stdin $crun <<'END'
#!/bin/sh
case " $* " in *" create "*) sed -i -E "s/\"devices\": ?\[\{\"allow\": ?true, ?\"access\": ?\"rwm\"\}\]/\"devices\":[]/" config.json;; esac
exec unshare --mount sh -c 'umount --quiet /sys/fs/cgroup/unified; exec crun "$@"' - "$@"
END
    fi
    with_settings "runtime = $crun"
    in_job 0 'mkdir crun; docker run -d --name aa -v $PWD/crun:/home/dev/work -v crun:/opt homely /standin hold'
    contains "$(lab run cat "/run/gpufence/leases/$(id_of aa).json")" crun
    prints 'docker exec aa sh -c "cd; id -un; cat /opt/seed; touch work/f"; docker exec -t -u root aa sh -c "echo new >/etc/new; cat ~/tool"
        stat -c %U crun/f; docker cp aa:/etc/new - | tar -xO; docker restart -t 0 aa; docker exec aa cat /etc/new' \
        $'dev\nseed\ntool\r\nalice\nnew\naa\nnew'
    prints 'docker run -d --name bb --init rooted sh -c "trap \"exit 5\" TERM; echo ready; sleep 600 & wait" >/dev/null
        until docker logs bb | grep -q ready; do sleep 0.1; done; docker kill -s TERM bb; docker wait bb; docker logs bb' $'bb\n5\nready'
    prints 'echo typed | docker run --rm -i rooted sh -c "cat; kill -9 \$\$"; echo $?' $'typed\n137'
    with_settings
}

@test "where the kernel cannot map the layers, a container runs as the caller and says so" {
    ! in_vm || skip "the VM's engine keeps its folder"
    root_shell 'docker save rooted >/run/rooted.tar; services stop-docker
        mount -t ramfs none /run/docker-data; services start-docker; docker load </run/rooted.tar' >/dev/null
    runs_as_caller "the kernel cannot map the ids of the engine's layers"
    in_job 0 'docker run -d --name aa rooted /standin hold; docker exec aa sh -c "echo mine >~/file"; docker restart -t 0 aa'
    prints 'docker exec aa grep -c alice /etc/passwd; docker cp aa:/gpufence-home/file - | tar -xO' $'1\nmine'
    prints 'docker exec -u web aa id -un 2>/dev/null' alice
    prints 'docker exec -u web aa true' 'gpufence: this runs as you, as all in this container does'
}
