#!/usr/bin/env bats
# Mounts and `docker cp` reach only what the user can reach.

# shellcheck source=SCRIPTDIR/../helpers/docker.bash
source "$BATS_TEST_DIRNAME/../helpers/docker.bash"

# A folder that anyone could read, inside one that only root can enter; and one that only root can write.
lab_with_secret() {
    guarded_lab
    root_shell 'mkdir -p /tmp/site/closed/open; chmod 700 /tmp/site/closed; echo secret >/tmp/site/closed/open/file'
    agent alice
}

@test "files, folders and volumes mount, also one inside another, and what is written is the user's" {
    guarded_lab
    agent alice
    in_job 0 'mkdir work; echo "echo ran >out; echo v >cache/v; cat /etc/motd; echo n >/new/n" >work/script; chmod +x work/script; echo hello >motd'
    prints 'docker run --rm -v $PWD/work:/work -v cache:/work/cache -v $PWD/motd:/etc/motd:ro -v $PWD/a/b:/new -w /work standin sh script' hello
    prints 'stat -c %U work/out work/cache a/b a/b/n | uniq; ls work/cache' alice
    prints 'docker run --rm --mount type=volume,src=cache,dst=/c,readonly standin sh -c "cat /c/v; ! touch /c/w 2>/dev/null"' v
    in_job fails 'docker run --rm --mount type=bind,src=$PWD/work,dst=/work,readonly standin touch /work/x'
    says 'Read-only file system'
    prints 'docker run --rm -v $PWD/work:/work --tmpfs /work/t:size=1m,mode=1777 standin sh -c "touch /work/t/x; ls /work/t"; ls work/t' x
    refuses 'docker run --mount type=bind,src=$PWD/none,dst=/x standin true' '-v /home/alice/none is refused (No such file'
    prints 'docker inspect --format "{{range .Mounts}}{{.Type}} {{.Source}} {{.RW}}{{end}}" $(docker create -v $PWD:/x:ro standin true)' \
        'bind /home/alice false'
    prints_no /home/alice/work lab run cat /proc/1/mountinfo
}

@test "a path that is swapped for a link after the check leads nowhere" {
    lab_with_secret
    in_job 0 'mkdir data'
    lab run docker create --name roots --user 2001 -v /home/alice/data:/data standin cat /data/file
    in_job 0 'docker create --name hers -v $PWD/data:/data standin cat /data/file; rmdir data; ln -s /tmp/site/closed/open data'
    equal "$(lab run docker start --attach roots)" secret
    refuses 'docker start --attach hers' '-v /home/alice/data is refused (Permission denied)'
    says 'daemon: gpufence:'
}

@test "neither the engine nor the runtime makes a file or enters a folder for the user, as root" {
    lab_with_secret
    equal "$(lab run docker run --rm --user 2001 -v /tmp/site:/s -w /s/closed/open standin cat file)" secret
    refuses 'docker run -v /tmp/site:/s -w /s/closed/open standin cat file' 'cannot enter /s/closed/open'
    in_job 0 'docker run -d --name aa -v /tmp/site:/s standin /standin hold'
    refuses 'docker exec -w /s/closed/open aa cat file' 'cannot enter /s/closed/open'

    image linked 'ln -s /s link; ln -s /dev/pts terminals; ln -s /dev devices'
    refuses 'docker run -v /tmp/site/new:/x standin true' '-v /tmp/site/new is refused (Permission denied)'
    refuses 'docker run -v /tmp/site:/s -w /s/new standin true' 'cannot enter /s/new'
    refuses 'docker run -v /tmp/site:/s -v $PWD:/s/new standin true' '-v onto /s/new is refused (Permission denied)'
    refuses 'docker run -v /tmp/site:/s -v $PWD:/link/new linked true' '-v onto /link/new is refused'
    refuses 'docker run -v /tmp/site:/etc standin true' '-v onto /etc/'
    equal "$(lab run ls /tmp/site)" closed
    in_job fails 'docker run -v $PWD:/terminals linked true'
    says 'is refused'
    in_job fails 'docker run --tmpfs /devices:mode=1777 linked true'
}

@test "a device in an image opens neither inside the container nor from outside" {
    guarded_lab
    image armed 'mknod -m 666 disk c 1 5'
    lab run docker run -d --name roots --user 2001:2001 armed /standin hold
    agent alice
    prints "standin try /proc/$(pid_of roots)/root/disk" disk
    in_job 0 'docker run -d --name hers --user alice armed /standin hold; docker run -d --name mapped armed /standin hold'
    prints "standin try /proc/$(pid_of hers)/root/{disk,dev/null}; docker exec hers /standin try /disk" $'null\nnone'
    prints 'docker exec mapped /standin try /disk /dev/null' null
    equal "$(lab run standin try "/proc/$(pid_of mapped)/root/"{disk,dev/null})" null
}

@test "a home folder that root cannot read still mounts" {
    guarded_lab
    agent alice
    in_job 0 'mkdir -p real/deep home; echo mine >real/deep/file; bindfs --no-allow-other real home </dev/null &>/dev/null'
    exits 2 lab run ls /home/alice/home/deep
    says 'Permission denied'
    prints 'docker run --rm -v $PWD/home/deep:/d -w /d standin sh -c "cat file; echo new >made"; cat real/deep/made' $'mine\nnew'
}

@test "docker cp works as the user in a running container, mounts included" {
    lab_with_secret
    in_job 0 'mkdir -p work tree/sub; echo one >tree/sub/one; ln -s sub/one tree/link; head -c 3M /dev/urandom >tree/big
        docker run -d --name aa -v $PWD/work:/work -v /tmp/site:/s standin /standin hold'
    prints 'docker cp tree aa:/tmp; docker cp tree/sub/one aa:/work/two; docker exec aa cat /tmp/tree/link; cat work/two' $'one\none'
    prints 'docker cp aa:/tmp/tree "b&ck"; diff -r --no-dereference tree "b&ck"' ''
    prints 'mkdir flat; docker cp aa:/tmp/tree/sub/. flat; docker cp -L aa:/tmp/tree/link flat/followed; docker cp aa:/tmp/tree/link flat; cat flat/{one,followed}; readlink flat/link' \
        $'one\none\nsub/one'
    prints 'docker cp aa:/tmp/tree/sub - | tar -t' $'sub/\nsub/one'
    in_job fails 'docker cp aa:/none .'

    lab run docker run -d --name roots -v /tmp/site:/s standin /standin hold
    equal "$(lab run docker cp roots:/s/closed/open/file - | tar -xO)" secret
    refuses 'docker cp aa:/s/closed/open/file .' 'docker cp is refused for /s/closed/open/file (Permission denied)'
    in_job fails 'docker cp aa:/s .'
    refuses 'docker cp tree/big aa:/s' 'docker cp has failed (tar: big: Cannot open: Permission denied)'
    prints_no secret root_shell 'ls /tmp/site; cat /home/alice/file /home/alice/s/*/*/* 2>&1 || true'
}

@test "the engine copies only where the user has nothing to swap" {
    lab_with_secret
    in_job 0 'echo given >file; docker create --name aa -v /tmp/site:/s standin sh -c "cat /file >/tmp/result"'
    # The engine would hand these to the container's own xz, which it lacks. The second has a name that looks so.
    in_job 0 '/usr/bin/python3 -m tarfile -c packed.txz file'
    in_job 0 'docker cp - aa:/tmp <packed.txz; name=$(printf "\\3757zXZ"); touch $name; tar -c $name | docker cp - aa:/tmp; true'
    lacks "$printed" xz
    refuses 'tar -c /usr/bin/bash 2>/dev/null | head -c 99999 | docker cp - aa:/tmp' 'docker cp needs a whole tar file'
    prints 'docker cp aa:/tmp/file - | tar -xO' given
    prints 'docker cp file aa:/; docker start --attach aa; docker cp aa:/tmp/result - | tar -xO' given
    refuses 'docker cp file aa:/' 'docker cp into a container that has stopped is refused'
    refuses 'docker cp aa:/s/closed/open/file .' 'docker cp is refused for /s/closed/open/file while'
    in_job 0 'docker create --name bb -v data:/data standin true'
    refuses 'docker cp file bb:/' 'docker cp is refused for a container with a volume'

    in_job 0 'mkdir -p top/etc; chmod 777 top/etc; docker create --name cc --user alice standin stat -c "%u %a" /etc; docker cp top/etc cc:/'
    prints 'docker start --attach cc' '0 755'
    in_job 0 'ln -s /tmp/hosts top/etc/hosts; docker create --name dd standin true; docker cp top/etc dd:/'
    refuses 'docker start dd' "the container's /etc/hosts is refused"
}
