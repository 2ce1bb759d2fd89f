#!/usr/bin/env bats
# Each user has images of their own, beside those that root has put on the node.

# shellcheck source=SCRIPTDIR/../helpers/docker.bash
source "$BATS_TEST_DIRNAME/../helpers/docker.bash"

readonly registry=127.0.0.1:5000

# serve PORT [LINE...]: a registry with a store of its own. The lines are for its settings.
serve() {
    printf '%s\n' 'version: 0.1' "storage: {filesystem: {rootdirectory: /tmp/registry-$1}}" \
        "http: {addr: '127.0.0.1:$1'}" "${@:2}" | root_shell "cat >/tmp/registry-$1.yml
        setsid --fork docker-registry serve /tmp/registry-$1.yml &>/dev/null </dev/null"
    eventually lab run curl --silent "http://127.0.0.1:$1/"
}

# publish NAME MARK [ARCHITECTURE]
publish() {
    archive /tmp/published.tar "$2" '' "${@:3}"
    lab run skopeo copy --quiet --dest-tls-verify=false docker-archive:/tmp/published.tar "docker://$1"
}

# serve_privately PORT: for alice alone.
serve_privately() {
    # The hash is of the word "secret".
    root_shell 'cat >/tmp/users' <<<'alice:$2b$05$abcdefghijklmnopqrstuuOQiyCxlgf/oeuTqixKmWdcYUh4Hjl0a'
    serve "$1" 'auth: {htpasswd: {realm: lab, path: /tmp/users}}'
}

# publish_privately NAME MARK
publish_privately() {
    archive /tmp/private.tar "$2"
    lab run skopeo copy --quiet --dest-tls-verify=false --dest-creds alice:secret docker-archive:/tmp/private.tar "docker://$1"
}

# The names and ids of the engine's images, as root sees them.
engine_images() {
    lab run docker images --all --no-trunc --format '{{.Repository}}:{{.Tag}} {{.ID}}' | sort
}

@test "no pull of another user's decides what a tag runs, nor replaces root's image" {
    guarded_lab
    serve 5000
    two_users
    local name=$registry/train
    publish "$name" hers
    job=$alice prints "docker pull -q $name; docker run --rm $name cat /mark" "$name:latest"$'\nhers'
    job=$alice in_job 0 "docker pull $name"
    says "Image is up to date for $name:latest"

    publish "$name" his
    job=$bob in_job 0 "docker run --rm $name cat /mark"
    says 'Downloaded newer image'
    says his
    job=$alice prints "docker run --rm $name cat /mark" hers
    # One name for two platforms.
    publish "$name:s390x" foreign s390x
    local tag entries=()
    for tag in s390x latest; do
        lab run skopeo inspect --raw --tls-verify=false "docker://$name:$tag" >"$BATS_TEST_TMPDIR/manifest"
        entries+=("$(jq --arg digest "sha256:$(sha256sum <"$BATS_TEST_TMPDIR/manifest" | cut -c -64)" \
            --argjson size "$(wc -c <"$BATS_TEST_TMPDIR/manifest")" --arg arch "${tag/latest/$(dpkg --print-architecture)}" \
            '{mediaType, $digest, $size, platform: {os: "linux", architecture: $arch}}' "$BATS_TEST_TMPDIR/manifest")")
    done
    local list=application/vnd.docker.distribution.manifest.list.v2+json
    jq --slurp --arg mediaType $list '{schemaVersion: 2, $mediaType, manifests: .}' <<<"${entries[*]}" |
        lab run curl --silent --fail --request PUT --header "Content-Type: $list" --data-binary @- "http://$registry/v2/train/manifests/latest"
    job=$bob prints "docker pull -q --platform linux/s390x $name >/dev/null; docker inspect -f '{{.Architecture}}' $name" s390x
    job=$alice prints "docker run --rm $name cat /mark" hers
    job=$bob prints "docker pull -q $name >/dev/null; docker run --rm $name cat /mark" his

    # Root's image, which root has pushed under another name.
    name=$registry/site
    archive /tmp/site.tar roots "$name:latest"
    root_shell "docker load -qi /tmp/site.tar; docker tag $name $name-copy; docker push -q $name-copy"
    publish "$name" his-site
    job=$bob prints "docker run --rm $name cat /mark; docker pull -q $name >/dev/null; docker run --rm $name cat /mark" $'roots\nhis-site'
    job=$alice prints "docker run --rm $name cat /mark" roots
    equal "$(lab run docker run --rm "$name" cat /mark)" roots
    job=$bob prints "docker rmi $name >/dev/null; docker run --rm $name cat /mark" roots
    job=$bob refuses "docker rmi -f $name" "docker rmi $name is refused"

    # A tag of the user's outlasts root's names; without one, the user follows root's.
    job=$alice in_job 0 "docker tag $name kept"
    root_shell "docker pull -q $name; docker rmi $name-copy"
    job=$alice prints "docker run --rm $name cat /mark; docker run --rm kept cat /mark" $'his-site\nroots'
    job=$alice in_job 0 'docker create kept true >/dev/null; docker ps -a --format "{{.Image}}" --filter ancestor=kept
        docker inspect -f "{{.Config.Image}}" $(docker ps -aq --filter ancestor=kept)'
    equal "$printed" $'kept\nkept'
}

@test "nobody gets another's image or its layers, by name, id, digest, or a manifest or archive that names them" {
    guarded_lab
    serve_privately 5000
    serve 5001
    two_users
    local name=$registry/team/tool:1 id digest command
    publish_privately "$name" private

    job=$alice
    in_job fails "docker pull $name"
    local refusal=$printed
    in_job fails "echo wrong | docker login -u alice --password-stdin $registry"
    in_job 0 "echo secret | docker login -u alice --password-stdin $registry && docker run --rm $name cat /mark"
    says private
    in_job 0 "docker inspect -f '{{.Id}} {{index .RepoDigests 0}}' $name"
    read -r id digest <<<"$printed"
    prints "docker run --rm $digest cat /mark; docker run --rm ${id:7:5} cat /mark" $'private\nprivate'

    job=$bob
    prints 'docker images -a --format "{{.Repository}}"; docker info -f "{{.Images}}"' $'standin\n1'
    local spelling
    for spelling in "$name" "$id" "${id:7:12}" "$digest" "standin@$id" "$(engine_images | grep -o '^gpufence[^ ]*')"; do
        in_job 0 "for command in 'image inspect @' 'history @' 'save -o out @' 'tag @ mine' 'rmi @' 'create --pull never @ true' \
            'images -f since=@' 'push @'; do docker \${command/@/$spelling} &>/dev/null && echo \$command; done; true"
        equal "$printed" ''
    done
    in_job fails "docker pull $digest"
    says "may require 'docker login'"
    contains "$refusal" "may require 'docker login'"

    # Each of these has her layer's digest, and an empty layer in its place. The engine takes them.
    archive /tmp/named.tar private named:1 '' hollow
    archive /tmp/cased.tar private cased:1 '' cased
    for spelling in named cased; do
        equal "$(root_shell "docker load -qi /tmp/$spelling.tar >/dev/null; docker run --rm $spelling:1 cat /mark; docker rmi $spelling:1 >/dev/null")" private
        refuses "docker load -i /tmp/$spelling.tar" 'the archive'
    done
    archive /tmp/hollow private '' '' hollow-folder
    lab run skopeo copy --quiet --dest-tls-verify=false dir:/tmp/hollow docker://127.0.0.1:5001/hollow
    refuses 'docker pull 127.0.0.1:5001/hollow' 'the archive lacks a layer'
    prints 'docker images -aq | wc -l' 1
    equal "$(engine_images | wc -l)" 2

    # Whoever has the bytes may have the image, and it is stored once.
    prints 'docker load -i /tmp/private.tar' "Loaded image ID: $id"
    prints "docker inspect -f '{{.RepoTags}} {{.RepoDigests}}' $id" '[] []'
    equal "$(lab run docker images --quiet | sort -u | wc -l)" 2
    in_job 0 'docker image prune -f'
    job=$alice prints "docker run --rm $name cat /mark; docker rmi $name | tail -n 1" $'private\n'"Deleted: $id"
    equal "$(engine_images | wc -l)" 1
}

@test "load, save, tag, push, rmi and prune work on the user's own images, with each client" {
    guarded_lab
    serve 5000
    agent alice
    local before client
    before=$(engine_images)
    archive /tmp/one.tar one standin:latest
    archive /tmp/two.tar two tool:2
    for client in $(lab run bash -c 'type -ap docker | xargs realpath | sort -u'); do
        prints "gzip </tmp/one.tar | $client load; $client load -i /tmp/two.tar; $client run --rm standin cat /mark" \
            $'Loaded image: standin:latest\nLoaded image: tool:2\none'
        prints "$client tag tool:2 tool:3; $client tag standin $registry/a/b; $client images --format '{{.Repository}}:{{.Tag}}' | sort" \
            "$registry/a/b:latest"$'\n<none>:<none>\nstandin:latest\ntool:2\ntool:3'
        in_job 0 "$client push $registry/a/b; $client save -o saved tool standin
            $client images --digests; $client inspect tool:2 standin; $client history tool:2; tar -xOf saved manifest.json repositories"
        says 'latest: digest: sha256:'
        lacks "$printed" gpufence
        prints 'grep -c gpufence.invalid saved || true' 0

        in_job 0 "$client create --name user tool:3 true; $client rmi tool:2"
        in_job fails "$client rmi tool:3"
        says 'is using the image'
        prints "$client image prune -af | grep -c '^deleted'; $client rm user; $client rmi tool:3 | cut -d: -f1" $'1\nuser\nUntagged\nDeleted'
        equal "$(engine_images)" "$before"

        prints "$client load -i saved | sort; $client run --rm tool:3 cat /mark" \
            $'Loaded image: standin:latest\nLoaded image: tool:2\nLoaded image: tool:3\ntwo'
        prints "$client image prune -af >/dev/null; $client pull -q $registry/a/b >/dev/null; $client run --rm $registry/a/b cat /mark" one
        in_job 0 "$client image prune -af"
        equal "$(engine_images)" "$before"
    done

    refuses 'head -c 99999 /tmp/one.tar | docker load' 'that is not a whole tar file of images'
    prints 'skopeo copy -q docker-archive:/tmp/two.tar oci-archive:oci.tar:oci:1; docker load -i oci.tar; docker rmi oci:1 | wc -l' $'Loaded image: oci:1\n2'
    as alice sh -c 'mkdir app; cat >app/compose.yml' <<<"services: {tool: {image: $registry/a/b, command: cat /mark}}"
    in_job 0 'cd app; docker-compose pull && docker-compose up --no-color && docker-compose up --no-color && docker-compose images && docker-compose down --rmi all'
    says '| one'
    lacks "$printed" Recreating
    as alice sh -c 'cat >sdk.py' <<END
import docker
client = docker.from_env()
image = client.images.pull("$registry/a/b")
image.tag("$registry/c", "1")
print(list(client.images.push("$registry/c", "1", stream=True, decode=True))[-1]["aux"]["Tag"])
print(client.images.get_registry_data("$registry/c:1").id == client.images.get("$registry/c:1").attrs["RepoDigests"][-1].split("@")[1])
saved = b"".join(client.images.get("$registry/c:1").save(named="$registry/c:1"))
client.images.remove(image.id, force=True)
print(client.images.load(saved)[0].tags, [each.tags for each in client.images.list("standin")])
try:
    client.images.pull("$registry/none")
except docker.errors.NotFound:
    print(client.images.prune({"dangling": False})["SpaceReclaimed"] > 0)
END
    prints '/usr/bin/python3 sdk.py' $'1\nTrue\n'"['$registry/c:1'] [['standin:latest']]"$'\nTrue'
    equal "$(engine_images)" "$before"
}

@test "a pull obeys the firewall's rules for its user, runs in the job, and leaves nothing if it is broken off" {
    guarded_lab
    serve 5000
    two_users
    local name=$registry/tool
    publish "$name" tool

    # The engine's mirror of Docker Hub is the user's too.
    root_shell "sed -i '1s|{|{\"registry-mirrors\": [\"http://$registry\"],|' /etc/docker/daemon.json; kill -HUP \$(pgrep --exact dockerd)"
    eventually root_shell "docker info | grep $registry"
    publish "$registry/library/mirrored" mirrored
    job=$alice prints 'docker pull -q mirrored; docker run --rm mirrored cat /mark' $'docker.io/library/mirrored:latest\nmirrored'

    job=$alice in_job 0 "docker pull $name & docker pull $name && wait \$!"
    lab run iptables --append OUTPUT --protocol tcp --dport 5000 --match owner --uid-owner bob --jump REJECT
    job=$bob
    in_job fails "curl --silent http://$registry/v2/"
    local command
    for command in "pull $name" "login -u bob -p secret $registry" "tag standin $name:2 && docker push $name:2"; do
        in_job fails "docker $command"
        says 'connection refused'
    done
    api GET "/distribution/$name/json"
    says 'connection refused'
    refuses "docker search $name" 'docker search is refused'
    lab run iptables --delete OUTPUT --protocol tcp --dport 5000 --match owner --uid-owner bob --jump REJECT

    # The manifest arrives, and the large layer never does.
    local before
    before=$(engine_images)
    lab run iptables --append INPUT --protocol tcp --sport 5000 --match length --length 8000: --jump DROP
    in_job 0 "docker pull $name &>pulling & echo \$! >puller; until grep -q Downloading pulling; do sleep 0.1; done"
    contains "$(root_shell 'cat /proc/$(pgrep --uid bob --exact skopeo)/cgroup')" "/job_$bob/"
    in_job 0 'kill $(cat puller)'
    eventually root_shell '! pgrep --exact skopeo && [ -z "$(find /var/tmp -name "gpufence-registry.*")" ]'
    equal "$(engine_images)" "$before"
    job=$alice prints "docker run --rm $name cat /mark" tool
}

@test "a build's FROM pulls with the client's login, and again with --pull" {
    guarded_lab
    serve_privately 5000
    agent alice --mem=2G
    local name=$registry/team/base:1 build='docker build --no-cache'
    as alice sh -c "mkdir app; printf 'FROM $name\nRUN [\"/bin/cat\", \"/mark\"]' >app/Dockerfile"
    publish_privately "$name" first
    in_job fails "$build app"
    says "gpufence: cannot get the image \"$name\""
    in_job 0 "echo secret | docker login -u alice --password-stdin $registry && $build app"
    says $'\nfirst\n'

    publish_privately "$name" second
    in_job 0 "$build app"
    says $'\nfirst\n'
    in_job 0 "$build --pull app"
    says $'\nsecond\n'
}
