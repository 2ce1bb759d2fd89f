#!/usr/bin/env bats
# Each user has networks of their own, and a container's traffic is its user's to the node's firewall.

# shellcheck source=SCRIPTDIR/../helpers/docker.bash
source "$BATS_TEST_DIRNAME/../helpers/docker.bash"

readonly node=203.0.113.1 far=203.0.113.2
# The second is for addresses that should stay silent.
readonly fetch='curl --silent --max-time 30' try='curl --silent --max-time 2'

# serve NAME TEXT [OPTION...]: a container that answers with the text on port 8000. Sets $address.
serve() {
    in_job 0 "docker run -d --name $1 ${*:3} standin sh -c 'echo $2 >/tmp/index.html; exec httpd -f -p 8000 -h /tmp'"
    in_job 0 "docker inspect --format '{{range .NetworkSettings.Networks}}{{.IPAddress}}{{end}}' $1"
    address=$printed
}

# Another machine, inside the lab. Its port 8000 answers "far". `afar COMMAND` runs there.
add_far_machine() {
    root_shell "mkdir /tmp/far; echo far >/tmp/far/index.html
        setsid unshare --net sh -c 'echo \$\$ >/tmp/far/pid; exec standin hold' </dev/null &>/dev/null &
        until [ -s /tmp/far/pid ]; do sleep 0.05; done
        ip link add far type veth peer name eth0 netns \$(</tmp/far/pid)
        ip address add $node/24 dev far; ip link set far up"
    afar "ip address add $far/24 dev eth0; ip link set eth0 up; ip route add default via $node
        setpriv --reuid 2002 busybox httpd -p 8000 -h /tmp/far"
}

afar() {
    root_shell "nsenter --net --target \$(</tmp/far/pid) sh -ec ${1@Q}"
}

# equal_output TEXT COMMAND...
equal_output() {
    equal "$("${@:2}")" "$1"
}

# container_reads TEXTS OPTIONS ADDRESSES [SILENT-ADDRESSES]: what a new container gets from port 8000 of them all.
container_reads() {
    prints "docker run --rm $2 standin sh -c 'for each in $3; do timeout 60 wget -qO- http://\$each:8000; done
        for each in ${4-}; do timeout 2 wget -qO- http://\$each:8000 & done 2>/dev/null; wait' | xargs" "$1"
}

@test "only their owner reaches containers, even with no firewall and after a restart of the engine" {
    guarded_lab
    add_far_machine
    # The engine's own bridge is open to all.
    lab run docker run -d --name open standin sh -c 'echo open >/tmp/index.html; exec httpd -f -p 8000 -h /tmp'
    local open plain own his
    open=$(lab run docker inspect --format '{{.NetworkSettings.Networks.bridge.IPAddress}}' open)
    agent bob
    his=$job
    eventually prints "$fetch $open:8000" open

    agent alice
    local hers=$job round
    in_job 0 'docker network create net'
    for round in 1 2; do
        job=$hers
        serve "plain$round" plain
        plain=$address
        serve "own$round" own --network net
        own=$address
        root_shell 'iptables -P FORWARD ACCEPT; iptables -F; iptables -t nat -F; iptables -t raw -F'
        eventually prints "$fetch $plain:8000 $own:8000" $'plain\nown'

        job=$his
        prints "for each in $plain $own; do $try \$each:8000 & done; wait" ''
        container_reads far '' "$far" "$plain $own"
        prints_nothing afar "$try $plain:8000 & $try $own:8000 & wait"

        job=$hers
        container_reads 'far plain' '' "$far $plain" "$own"
        container_reads 'far own' '--network net' "$far own$round" "$plain"
        ((round == 2)) || root_shell 'docker kill $(docker ps -q); services stop-docker; services start-docker'
    done
    # Nor through the engine, which connects as root; nor by a socket that names a device.
    prints_nothing root_shell "$try $plain:8000 || true"
    in_job 0 "cat >send.py <<'END'
import socket, sys
for _, device in socket.if_nameindex():
    for target in sys.argv[2:]:
        out = socket.socket(type=socket.SOCK_DGRAM)
        out.setsockopt(socket.SOL_SOCKET, socket.SO_BROADCAST, 1)
        out.setsockopt(socket.SOL_SOCKET, socket.SO_BINDTODEVICE, device.encode())
        try: out.sendto(sys.argv[1].encode(), (target, 9))
        except OSError: pass
END
chmod a+rX . send.py"
    local count="docker exec plain2 awk '/^Udp: [0-9]/ { print \$3 + \$9 }' /proc/net/snmp"
    as bob /usr/bin/python3 /home/alice/send.py his "$plain" 255.255.255.255
    prints "$count" 0
    as alice /usr/bin/python3 send.py hers "$plain" 255.255.255.255
    in_job 0 "$count"
    ((printed > 1))
}

@test "a published port and the way out obey the node's firewall, and cost no process of root's" {
    guarded_lab
    add_far_machine
    agent alice --mem=1000
    serve web page -p 8080:8000 -p 127.0.0.1::8000 -p 9000-9049:9000-9049
    eventually equal_output page afar "$fetch $node:8080"
    lab run iptables -A INPUT -i far -p tcp --dport 8080 -j REJECT
    equal_output refused afar "$fetch $node:8080 || echo refused"
    in_job 0 'docker port web 8000 | sort'
    equal "${printed%$'\n'*}" 0.0.0.0:8080
    equal "$(as bob curl --silent "${printed#*$'\n'}")" page
    prints 'docker ps --filter publish=8080 --filter network=bridge --format "{{.Names}} {{.Networks}}"' 'web bridge'
    prints 'docker ps --quiet --filter publish=8081' ''
    prints 'seq 40 | xargs -P 40 -I{} curl --silent --max-time 100 localhost:8080 | uniq -c | xargs' '40 page'
    prints "docker run --rm standin timeout 20 wget -qO- http://${address%.*}.1:8080" page
    prints_nothing root_shell 'pgrep docker-proxy || true'
    contains "$(root_shell 'cat /proc/$(pgrep --uid alice gpufence-relay)/cgroup')" "/job_$job/gpufence-"
    refuses 'docker run --rm -p 8080:80 standin true' 'cannot publish 0.0.0.0:8080: the port is already allocated'

    # The node's loopback is not the container's, under any address.
    as alice busybox httpd -p 127.0.0.1:8000 -h /tmp/far
    container_reads far '' "$far" 169.254.213.1
    lab run iptables -A OUTPUT -d "$far" -m owner --uid-owner alice -j REJECT
    container_reads '' '' '' "$far"

    in_job 0 'docker restart -t 0 web >/dev/null; docker exec web hostname -i'
    prints "docker inspect --format '{{.NetworkSettings.Networks.bridge.IPAddress}}' web" "$printed"
    eventually prints "$fetch localhost:8080" page
    cancel "$job"
    eventually prints_nothing root_shell 'pgrep gpufence-relay || ip route | grep br- || true'
    eventually has_no_cgroup "$job"
}

@test "a container listens on a low port, but cannot connect from one" {
    guarded_lab
    agent alice
    image python 'mkdir usr lib lib64'
    as alice sh -c 'cat >ports.py' <<'END'
import socket, sys
echo = socket.socket(type=socket.SOCK_DGRAM)
echo.bind(("", 53))
for port in 700, 7000:
    out = socket.socket()
    out.bind(("", port))
    out.settimeout(2 if port < 1024 else 30)
    print(port, out.connect_ex((sys.argv[1], 8000)) == 0, flush=True)
echo.sendto(*echo.recvfrom(99))
END
    in_job 0 'busybox httpd -p 8000; docker network inspect --format "{{(index .IPAM.Config 0).Gateway}}" bridge'
    in_job 0 "docker run -d --name aa -p 5353:53/udp $(printf -- '-v %s:%s:ro ' /usr{,} /lib{,} /lib64{,}) \
        -v \$PWD/ports.py:/ports.py python /usr/bin/python3 /ports.py $printed"
    eventually prints 'docker logs aa' $'700 False\n7000 True'
    prints 'exec 3<>/dev/udp/127.0.0.1/5353; echo hello >&3; timeout 30 head -c 5 <&3' hello
    in_job 0 'docker run --rm --network none standin httpd -p 80'
}

@test "containers join and leave networks, and are known there by their names" {
    guarded_lab
    add_far_machine
    agent alice
    in_job 0 'docker network create net; docker network create --internal inner'
    serve web page -p 8080:8000
    in_job 0 'docker network connect --alias store net web'
    container_reads 'page page' '--network net' 'web store'
    in_job 0 'docker rename web site'
    container_reads 'page page' '--network net' 'site store' web
    prints "docker network inspect --format '{{range .Containers}}{{.Name}}{{end}}' bridge net" $'site\nsite'
    prints "$fetch $address:8000 localhost:8080" $'page\npage'
    refuses 'docker network disconnect bridge site' 'leaving the default network is refused'
    in_job 0 'docker stop -t 0 site; docker network disconnect bridge site; docker start site'
    prints "docker inspect --format '{{range \$name, \$_ := .NetworkSettings.Networks}}{{\$name}}{{end}}' site" net
    eventually prints "$fetch localhost:8080" page

    serve hidden hidden --network inner
    container_reads hidden '--network inner' hidden "$far"
    refuses 'docker network connect net hidden' 'that is refused while the container runs'
    in_job 0 'docker network disconnect net site; docker network connect bridge site'
    eventually prints "$fetch localhost:8080" page
    prints 'docker network prune --force | xargs; docker network ls --format "{{.Name}}" | sort | xargs' \
        $'Deleted Networks: net\nbridge host inner none'
}

@test "the limit on networks holds under parallel requests, and their subnets hide no route or host" {
    guarded_lab
    lab run ip route replace 172.24.0.0/23 dev lo
    root_shell 'echo "172.24.2.7 storage" >>/etc/hosts'
    agent bob --mem=2000
    in_job any 'for i in $(seq 32); do docker network create net$i & done; wait'
    equal "$(grep -Ec '^[0-9a-f]{64}$' <<<"$printed")" 8
    equal "$(grep -o 'another network is refused, as you have 8' <<<"$printed" | wc -l)" 24
    agent alice
    in_job 0 'docker network create net1; docker run --rm standin true'
    equal "$(lab run ip route | awk '/br-/ { print $1 }' | sort -V | xargs)" "$(echo 172.24.{3..12}.0/24)"
}

@test "a default network lasts while any job of its user's has a container" {
    guarded_lab
    agent alice
    local first=$job
    in_job 0 'docker create --name old standin true; docker start old; docker network create mark'
    agent alice
    serve web page
    cancel "$first"
    eventually prints 'docker network ls --quiet --filter name=mark' ''
    eventually prints "$fetch $address:8000" page
}

@test "logs, health checks and ports are bounded, with no more than setup writes" {
    with_plugin
    lab_up --docker
    root_shell 'rm /etc/docker/daemon.json; gpufence setup --only docker --docker --apply; kill -HUP $(</run/docker.pid)' >/dev/null
    lab run services start-daemon
    root_shell "docker commit --change 'HEALTHCHECK --interval=1ms CMD true' \$(docker create standin true) eager" >/dev/null
    agent alice --mem=1000
    # The engine writes six bytes for each of these.
    in_job 0 'docker run -d --name loud standin head -c 25000000 /dev/zero; docker wait loud'
    local size
    size=$(root_shell "cat $(lab run docker inspect --format '{{.LogPath}}' "$(id_of loud)")* | wc -c")
    ((size > 80000000 && size < 101000000)) || fail "the log has $size bytes"
    prints 'docker rm loud; docker run --rm --log-driver local --log-opt max-size=1m standin echo quiet' $'loud\nquiet'

    local bounds="docker inspect --format '{{json .HostConfig.LogConfig.Config}} {{.Config.Healthcheck.Interval}}'"
    in_job 0 'docker run -d --name aa eager /standin hold'
    says 'the health check runs every 5 seconds'
    prints "$bounds aa" '{"max-file":"5","max-size":"20m"} 5s'
    in_job 0 'docker create --name bb --health-cmd true --health-interval 1ms --log-opt max-size=1g --log-opt max-file=2 standin true'
    says '--log-opt is held to 100 MB'
    in_job 0 'docker create --name cc --health-interval 1m --log-opt max-size=1k eager true'
    prints "$bounds bb cc" $'{"max-file":"2","max-size":"50m"} 5s\n{"max-file":"1","max-size":"1k"} 1m0s'
    # Engines have had --health-start-interval since version 25.
    if (($(lab run docker version --format '{{.Server.Version}}' | cut -d. -f1) >= 25)); then
        root_shell "docker commit \$(docker create --health-cmd true --health-start-period 1h --health-start-interval 1ms standin true) early" >/dev/null
        in_job 0 'docker create --name dd early true; DOCKER_API_VERSION=1.43 docker create --name ee early true'
        prints "docker inspect --format '{{with .Config.Healthcheck}}{{.StartPeriod}} {{.StartInterval}}{{end}}' dd ee" \
            $'1h0m0s 5s\n1ms 1ms'
    fi

    refuses 'docker create -p 9000-9256:9000-9256 standin true' '-p is refused for over 256 ports'
    in_job any 'for i in 1 2 3 4; do docker run -d -P --expose 9000-9099 standin /standin hold & done; wait'
    equal "$(grep -c 'would publish over 256 ports on this node; publish fewer, or stop some' <<<"$printed")" 2
}

@test "the limit on containers with health checks holds under parallel starts" {
    guarded_lab
    agent alice --mem=4000
    local checked='--network none --health-cmd true --health-interval 1h standin /standin hold'
    GPUFENCE_PATIENCE=400 in_job any "seq 35 | xargs -P 8 -I{} docker run -d $checked"
    equal "$(grep -c 'as you have 32 with health checks running on this node; stop some' <<<"$printed")" 3
    prints 'docker ps --quiet | wc -l' 32
    in_job 0 "docker kill \$(docker ps --quiet | head -n 1); docker run -d $checked"
}

@test "the former release's networks keep working for its containers, and are closed to others at the next start" {
    with_plugin
    lab_up --docker
    lab add-former
    lab run services install former
    start_guard
    add_far_machine
    agent alice
    local hers=$job
    in_job 0 'docker network create net'
    serve old old --network net -p 8080:8000
    eventually equal_output old as bob curl --silent "$address:8000"
    lab run services stop-daemon
    lab run services install current
    lab run services start-daemon

    local old=$address
    serve new new --network net
    container_reads 'far new old' '--network net' "$far new old"
    prints "docker restart -t 0 old; docker exec old wget -qO- http://$far:8000" $'old\nfar'
    eventually equal_output old afar "$fetch $node:8080"
    agent bob
    prints "$try $old:8000 & $try $address:8000 & docker network ls --quiet --filter name=net; wait" ''
    job=$hers
    in_job 0 'docker rm --force old new; docker network rm net'
}
