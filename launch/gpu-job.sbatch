#!/usr/bin/env bash
# A Tutti program with one rank on each GPU. With Tutti's bin/ on the PATH:
#
#   sbatch -A ACCOUNT -p PARTITION -N 4 --ntasks-per-node=8 gpu-job.sbatch ./solver --its-option
#
# sbatch's options override those below, and tutti-run's may come before the program. With no
# program, tutti-info checks the allocation.
#
#SBATCH --job-name=tutti-gpu
#SBATCH --output=%x-%j.out
#SBATCH --time=30
#SBATCH --ntasks-per-node=1
#SBATCH --gpus-per-task=1
# One core runs the rank, and the other NCCL's proxy thread.
#SBATCH --cpus-per-task=2
set -euo pipefail

# On nodes whose GPUs are missing, fail, rather than spend the allocation on the CPU.
export TUTTI_BACKEND=${TUTTI_BACKEND:-cuda}
export NCCL_DEBUG=${NCCL_DEBUG:-WARN}

echo "# job $SLURM_JOB_ID on $SLURM_JOB_NODELIST: ${*:-tutti-info}"
exec tutti-run "${@:-tutti-info}"
