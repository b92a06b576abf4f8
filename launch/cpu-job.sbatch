#!/usr/bin/env bash
# A Tutti program on the CPU backend, with one rank on each core. With Tutti's bin/ on the PATH:
#
#   sbatch -A ACCOUNT -p PARTITION -N 4 --ntasks-per-node=64 cpu-job.sbatch ./solver --its-option
#
# sbatch's options override those below, and tutti-run's may come before the program. With no
# program, tutti-info checks the allocation.
#
#SBATCH --job-name=tutti-cpu
#SBATCH --output=%x-%j.out
#SBATCH --time=30
#SBATCH --cpus-per-task=1
# Waiting ranks spin, so two on one core would slow each other.
#SBATCH --threads-per-core=1
set -euo pipefail

export TUTTI_BACKEND=cpu

echo "# job $SLURM_JOB_ID on $SLURM_JOB_NODELIST: ${*:-tutti-info}"
exec tutti-run --pass --cpu-bind=cores "${@:-tutti-info}"
