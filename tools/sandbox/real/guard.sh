#!/bin/sh
# An OCI hook, run in each new container's root. A privileged container, which has no read-only paths, is given
# a writable /proc/sys and /sys of its own. They would reach the machine's kernel, so this takes them back.
set -e
if grep -q '"readonlyPaths"' ../config.json; then exit; fi
mount --bind proc/sys proc/sys
mount --bind proc/sys/net proc/sys/net
mount -o remount,bind,ro proc/sys
mount -o remount,bind,ro sys
for entry in proc/sysrq-trigger proc/irq proc/bus; do
  [ ! -e $entry ] || mount --bind -o ro $entry $entry
done
