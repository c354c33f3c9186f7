#!/bin/sh
# Runs a command, in a mount namespace of its own, where the driver of AMD's GPUs seems to be loaded.
# With DRIVER=missing it seems not to be, whatever the machine has. With DRIVER=withheld it has no device.
set -eu
mount -t tmpfs none /sys/class
mount -t tmpfs none /sys/module
if [ "${DRIVER-}" != missing ]; then
    mkdir -p /sys/class/kfd/kfd/topology/nodes /sys/module/amdgpu
    echo 6.12.12 >/sys/module/amdgpu/version
    mkdir /sys/class/dev
    mount --rbind /dev /sys/class/dev
    mount -t tmpfs none /dev
    ln -s /sys/class/dev/* /dev
    rm -f /dev/kfd
    [ "${DRIVER-}" = withheld ] || touch /dev/kfd
fi
exec "$@"
