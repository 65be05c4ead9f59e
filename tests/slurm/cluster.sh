#!/bin/bash
# Run a command beside a real one-node Slurm with four fake GPUs. Needs root on Debian or Ubuntu.
#
# Slurm's clients, once installed, slow every Snakemake start by ten seconds while they look for
# a controller. So its packages are unpacked, not installed, and laid over /usr in a private
# mount namespace. Network and process namespaces keep its ports and daemons in as well.
set -euo pipefail
packages=$(cd "$(dirname "$0")/../.." && pwd)/.venv/slurm

if [ -z "${NUMLENS_TEST_CLUSTER:-}" ]; then
    if [ ! -d "$packages/root" ]; then
        mkdir -p "$packages/debs/partial" "$packages/unpacking/usr/"{bin,lib,sbin}
        for folder in bin lib sbin; do ln -sfn "usr/$folder" "$packages/unpacking/$folder"; done
        apt-get update -qq
        apt-get install -qq --download-only --no-install-recommends \
            -o Dir::Cache::archives="$packages/debs" -o APT::Sandbox::User=root \
            slurmctld slurmd slurm-client munge iproute2
        find "$packages/debs" -name '*.deb' | while read -r deb; do
            dpkg-deb --fsys-tarfile "$deb" | tar -x --keep-directory-symlink -C "$packages/unpacking"
        done
        # Installing would have made these links.
        find "$packages/unpacking/usr/sbin" -name '*-wlm' | while read -r daemon; do
            ln -sf "$(basename "$daemon")" "${daemon%-wlm}"
        done
        mv "$packages/unpacking" "$packages/root"
    fi
    NUMLENS_TEST_CLUSTER=$(mktemp -d)
    export NUMLENS_TEST_CLUSTER
    trap 'rm -rf "$NUMLENS_TEST_CLUSTER"' EXIT
    unshare --net --mount --pid --fork --kill-child --mount-proc "$0" "$@"
    exit
fi

state=$NUMLENS_TEST_CLUSTER
host=$(hostname -s)
mount -t overlay overlay -o "lowerdir=$packages/root/usr:/usr" /usr
export PATH=$PATH:/usr/sbin
ip link set lo up
ip address add 127.0.0.2/8 dev lo  # with one address only, every name lookup fails

mkdir "$state"/{save,spool}
chmod 755 "$state"
mungekey --create --keyfile "$state/munge.key"
munged --force --key-file "$state/munge.key" --socket "$state/munge.sock" \
    --pid-file "$state/munged.pid" --log-file "$state/munged.log" --seed-file "$state/munge.seed"
for gpu in 0 1 2 3; do mknod "$state/gpu$gpu" c 1 3; done
echo "Name=gpu Type=fake-80gb File=$state/gpu[0-3]" > "$state/gres.conf"
export SLURM_CONF=$state/slurm.conf
cat > "$SLURM_CONF" <<CONF
ClusterName=numlens
SlurmUser=root
SlurmctldHost=$host(127.0.0.1)
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
AuthInfo=socket=$state/munge.sock
StateSaveLocation=$state/save
SlurmdSpoolDir=$state/spool
SlurmctldPidFile=$state/slurmctld.pid
SlurmctldLogFile=$state/slurmctld.log
SlurmdPidFile=$state/slurmd.pid
SlurmdLogFile=$state/slurmd.log
SlurmdParameters=config_overrides
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
JobAcctGatherType=jobacct_gather/none
MpiDefault=none
SelectType=select/cons_tres
SelectTypeParameters=CR_Core_Memory
SchedulerParameters=batch_sched_delay=0
ReturnToService=2
MinJobAge=3600
GresTypes=gpu
NodeName=$host NodeAddr=127.0.0.1 CPUs=16 RealMemory=64000 Gres=gpu:fake-80gb:4 Features=fast
PartitionName=cpu Nodes=$host Default=YES
PartitionName=gpu Nodes=$host
PartitionName=urgent Nodes=$host PriorityTier=9 PreemptMode=OFF
PreemptType=preempt/partition_prio
PreemptMode=CANCEL
CONF

slurmctld -c
slurmd
timeout 60 sh -c 'until sinfo -h -o %T | grep -q idle; do sleep 0.2; done'
"$@"
