#!/bin/sh
# storage.sh PATH: in a new mount namespace, makes what all hosts share. It is all in memory.
set -eu
shared=/var/spool
mount -t tmpfs tmpfs $shared
mkdir $shared/etc $shared/work $shared/home
mount -t overlay overlay -o lowerdir=/etc,upperdir=$shared/etc,workdir=$shared/work /etc

rm -f /etc/hosts /etc/resolv.conf
echo '127.0.0.1 localhost' >/etc/hosts
printf 'passwd: files\ngroup: files\nshadow: files\nhosts: files\n' >/etc/nsswitch.conf
sed -i "/^root:/s|:[^:]*:[^:]*\$|:$shared/home:/bin/sh|" /etc/passwd
echo "export PATH='$1' TMPDIR=/run PYTHONDONTWRITEBYTECODE=1" >/etc/profile

rm -rf /etc/munge /etc/slurm
mkdir -m 700 /etc/munge /etc/slurm
mungekey
cp slurm.conf /etc/slurm/
echo 'CgroupPlugin=cgroup/v1' >/etc/slurm/cgroup.conf
echo "Name=gpu File=$shared/nvidia[0-7] Flags=nvidia_gpu_env" >/etc/slurm/gres.conf
for gpu in 0 1 2 3 4 5 6 7; do mknod $shared/nvidia$gpu c 1 3; done

echo ready
exec sleep infinity
