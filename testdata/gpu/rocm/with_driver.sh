#!/bin/sh
# Runs a command, in a mount namespace of its own, where the driver of AMD's GPUs seems to be loaded.
set -eu
mount -t tmpfs none /sys/class
mkdir -p /sys/class/kfd/kfd/topology/nodes
exec "$@"
