#!/bin/sh
# Runs a command, in a mount namespace of its own, with this folder at /srv. The stored files were
# made there, and name each other by whole paths.
set -eu
mount --bind . /srv
cd /srv
exec "$@"
