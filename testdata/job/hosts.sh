#!/bin/sh
# Hosts made of namespaces, for Open MPI. Each has its own name, network and monotonic clock.
#
#   unshare -rn hosts.sh network COMMAND...   runs the command on a network with nothing else on it
#   hosts.sh nodeN COMMAND...                 stands in for ssh there, and makes the host
set -eu
PATH=$PATH:/usr/sbin:/sbin
place=$1
shift
case $place in
network)
    ip link set lo up
    ip link add switch type bridge
    ip address add 10.0.0.254/24 dev switch
    ip link set switch up
    SWITCH=$$ exec "$@"
    ;;
node*)
    exec unshare --net --uts --time --monotonic "${place#node}000" --fork sh "$0" boot "$place" "$*"
    ;;
boot)
    hostname "$1"
    ip link set lo up
    ip link add eth0 type veth peer name "$1" netns "$SWITCH"
    nsenter --net --target "$SWITCH" ip link set "$1" master switch up
    ip address add "10.0.0.${1#node}/24" dev eth0
    ip link set eth0 up
    exec sh -c "$2"
    ;;
esac
