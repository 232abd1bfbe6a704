#!/usr/bin/env bash
# sbatch --nodes=2 --cpus-per-task=32 --gpus-per-task=1 docker/springbok.sbatch --level_name=pong
# Each task is a learner with actors on its own cores. A minute before the time limit they save, and
# the job queues itself again and resumes. SPRINGBOK names the program, and LOGDIR a shared folder.
#SBATCH --job-name=springbok
#SBATCH --ntasks-per-node=1
#SBATCH --requeue
#SBATCH --open-mode=append
#SBATCH --signal=TERM@60
set -euo pipefail

# Turns a list such as 8(x2),4 into one number to a line.
expand() {
  tr , '\n' <<<"$1" | awk -F '[(x)]' '{ for (i = 0; i < ($3 ? $3 : 1); i++) print $1 }'
}

# The CPUs that each task can have on the node that has the fewest for each.
fair_share() {
  paste <(expand "$SLURM_JOB_CPUS_PER_NODE") <(expand "$SLURM_TASKS_PER_NODE") |
    awk '{ share = int($1 / $2); if (NR == 1 || share < least) least = share }
      END { print least ? least : 1 }'
}

springbok=${SPRINGBOK:-springbok}
logdir=${LOGDIR:-runs/slurm-$SLURM_JOB_ID}
mkdir -p "$logdir"
key=$logdir/job-$SLURM_JOB_ID.key
rm -f "$key"
"$springbok" keygen "$key" >/dev/null
trap 'rm -f "$key"' EXIT

first=$(scontrol show hostnames "$SLURM_JOB_NODELIST" | sed -n 1p)
address=$(scontrol show node "$first" | sed -n 's/.*NodeAddr=\([^ ]*\).*/\1/p')
# Below the ports that the kernel hands out by itself.
port=$((20000 + SLURM_JOB_ID % 10000))

# Some releases of srun do not take --cpus-per-task from sbatch. Without that option, the tasks have
# all that the job was given, as with --exclusive.
learners=${SLURM_NTASKS:-$SLURM_JOB_NUM_NODES}
if [[ -n ${SLURM_CPUS_PER_TASK-} ]]; then
  export SRUN_CPUS_PER_TASK=$SLURM_CPUS_PER_TASK
elif ((learners == SLURM_JOB_NUM_NODES)); then
  export SLURM_CPU_BIND=${SLURM_CPU_BIND:-none}
elif [[ -z ${SLURM_CPUS_PER_GPU-} ]]; then
  SRUN_CPUS_PER_TASK=$(fair_share)
  export SRUN_CPUS_PER_TASK SLURM_CPUS_PER_TASK=$SRUN_CPUS_PER_TASK
fi

# One task of an array has the array's own id, which would requeue them all.
job=$SLURM_JOB_ID
if [[ -n ${SLURM_ARRAY_TASK_ID-} ]]; then job=${SLURM_ARRAY_JOB_ID}_$SLURM_ARRAY_TASK_ID; fi

status=0
srun "$springbok" --num_learners="$learners" --logdir="$logdir" \
  --rendezvous_address="$address:$port" --key_file="$key" "$@" || status=$?
if ((status == 143)); then scontrol requeue "$job"; fi
exit "$status"
