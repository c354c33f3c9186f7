#!/bin/sh
# Runs a command where the drivers of AMD's GPUs seem to be loaded, or not to be:
#
#   unshare -rm driver.sh loaded|missing COMMAND...
set -eu
mount -t tmpfs none /sys/module
mount -t tmpfs none /sys/class
if [ "$1" = loaded ]; then
    mkdir -p /sys/module/amdgpu /sys/class/kfd/kfd/topology/nodes
    echo 6.12.12 >/sys/module/amdgpu/version
fi
shift
exec "$@"
