#!/bin/bash
# PID 1 of a node, in the node's new namespaces and its folder: builds the root, enters it and becomes systemd.
# The arguments are a command that drops capabilities.
set -eu
if [[ $$ != 1 ]]; then
  echo "boot.sh is for the sandbox alone" >&2
  exit 1
fi

mount -t overlay node -o lowerdir=../base:../kubernetes,upperdir=upper,workdir=work root
mount -t overlay node -o lowerdir=../kubernetes/usr:/usr,upperdir=usr-upper,workdir=usr-work root/usr
# containerd's snapshots cannot live on an overlay.
mount --bind containerd root/var/lib/containerd
cd root

for folder in dev run tmp; do mount -t tmpfs -o mode=755 tmpfs $folder; done
mkdir dev/pts dev/shm run/sandbox
chmod 1777 tmp
for device in null:1:3 zero:1:5 full:1:7 random:1:8 urandom:1:9 tty:5:0; do
  IFS=: read -r name major minor <<<$device
  mknod -m 666 "dev/$name" c "$major" "$minor"
done
mount -t devpts -o newinstance,ptmxmode=666 devpts dev/pts
ln -s pts/ptmx dev/ptmx
ln -s null dev/kmsg

# The kernel's settings are the machine's, so all but the network's are read-only. The boot ID, and the values
# that the kubelet insists on, are plain files.
mount -t proc proc proc
mount --bind proc/sys proc/sys
mount --bind proc/sys/net proc/sys/net
shadow() {
  echo "$2" >"run/sandbox/${1##*/}"
  mount --bind "run/sandbox/${1##*/}" "proc/sys/$1"
}
shadow kernel/random/boot_id "$(<proc/sys/kernel/random/uuid)"
shadow vm/overcommit_memory 1
shadow vm/panic_on_oom 0
shadow kernel/panic 10
shadow kernel/panic_on_oops 1
shadow kernel/keys/root_maxkeys 1000000
shadow kernel/keys/root_maxbytes 25000000
mount -o remount,bind,ro proc/sys
for entry in proc/sysrq-trigger proc/irq proc/bus; do
  [[ ! -e $entry ]] || mount --bind -o ro $entry $entry
done

mount -t sysfs -o ro sysfs sys
if [[ -e /sys/fs/cgroup/cgroup.controllers ]]; then
  mount -t cgroup2 cgroup2 sys/fs/cgroup
else
  mount -t tmpfs -o mode=755 tmpfs sys/fs/cgroup
  grep ' /sys/fs/cgroup/[^/ ]* cgroup' /proc/mounts | while read -r _ folder type options _; do
    mkdir ".$folder"
    mount -t "$type" -o "$options" cgroup ".$folder"
  done
  mount -o remount,ro sys/fs/cgroup
fi

# The hub plugs eth0 in once it sees this namespace.
until ip link set eth0 up 2>/dev/null; do sleep 0.05; done
ip link set lo up
ip address add "$ADDRESS/24" dev eth0
ip route add default via "$GATEWAY"
echo 1 >proc/sys/net/ipv4/ip_forward

pivot_root . mnt
cd /
umount -l /mnt
mount --make-rshared /
exec "$@" /usr/lib/systemd/systemd --unit=multi-user.target
