#!/usr/bin/env bash
# Checks that nodes reach a bandwidth floor, and names those that do not. With Tutti's bin/ on the PATH:
#
#   sbatch -A ACCOUNT -p PARTITION -N 32 --ntasks-per-node=8 --gpus-per-task=1 \
#       acceptance.sbatch --floor 40 --node-floor 300
#
#   --floor GB/s       the least bus bandwidth of an allreduce between nodes (1)
#   --node-floor GB/s  the same within a node (the floor)
#   --size BYTES       of that allreduce (256M)
#   --iters N          timed calls (20)
#   --limit SECONDS    a run that takes longer has failed (300)
#
# In a collective, all ranks wait for the slowest, so timing the whole job cannot tell which that is.
# Instead each node runs alone, then in a pair, and if that fails, with a node known to be good. The
# good ones then sweep all sizes together. Each run's output is kept in tutti-acceptance-JOB/.
# The status is 0 if all passed, 1 if not, and 2 for a wrong option.
#
#SBATCH --job-name=tutti-acceptance
#SBATCH --output=%x-%j.out
#SBATCH --time=30
#SBATCH --ntasks-per-node=1
#SBATCH --exclusive
set -euo pipefail

refuse() {
    echo "acceptance: $1" >&2
    exit 2
}

floor=1 node_floor='' size=256M iters=20 limit=300
while [ $# != 0 ]; do
    [[ $1 != --*=* ]] || set -- "${1%%=*}" "${1#*=}" "${@:2}"
    form='^[0-9]*\.?[0-9]+$' meaning='a number of GB/s'
    case $1 in
    --floor) floor=${2:-} ;;
    --node-floor) node_floor=${2:-} ;;
    --size) size=${2:-} form='^[1-9][0-9]*[KkMmGg]?$' meaning='a size such as 64M' ;;
    --iters) iters=${2:-} form='^[1-9][0-9]*$' meaning='a whole number from 1' ;;
    --limit) limit=${2:-} form='^[1-9][0-9]*$' meaning='a whole number of seconds' ;;
    *) refuse "unknown option '$1'; they are --floor, --node-floor, --size, --iters and --limit" ;;
    esac
    [[ ${2:-} =~ $form ]] || refuse "$1 must be $meaning, not '${2:-}'"
    shift 2
done
[ -n "${SLURM_JOB_ID:-}" ] || refuse "submit this script with sbatch"
hash tutti-run tutti-perf || refuse "put Tutti's bin/ on the PATH"

# With GPUs in the job, a node that has lost its own must fail, not pass on the CPU.
[ -z "${SLURM_JOB_GPUS:-}" ] || export TUTTI_BACKEND=${TUTTI_BACKEND:-cuda}
unset NCCL_TESTS_MIN_BW
mapfile -t all < <(scontrol show hostnames "$SLURM_JOB_NODELIST")
per_node=$SLURM_NTASKS_PER_NODE
logs=tutti-acceptance-$SLURM_JOB_ID
mkdir -p "$logs"

# judge NAME FLOOR HOST,HOST... [TUTTI-PERF OPTION...]: prints a line, and succeeds if the run is
# right and its largest size reaches the floor.
judge() {
    local log=$logs/$1.txt commas=${3//[!,]/} status=0
    timeout --kill-after=30 "$limit" tutti-run --hosts "$3" -n $((per_node * (${#commas} + 1))) \
        tutti-perf allreduce -b "$size" -e "$size" -n "$iters" "${@:4}" >"$log" 2>&1 </dev/null || status=$?
    # The table rounds bandwidths, so take this one from the bytes and the microseconds.
    awk -v name="$1" -v floor="$2" -v status=$status -v file="$log" '
        $1 == "#" && $2 == "Rank" { ranks++ }
        NF == 13 && $4 == "sum" { speed = $1 / $6 / 1000 * 2 * (ranks - 1) / ranks }
        END {
            verdict = status == 124 ? "TIMED OUT" : status ? "FAILED" : speed < floor + 0 ? "SLOW" : "ok"
            printf "%-40s %10.4g GB/s  %s\n", name, speed, verdict (status ? ", see " file : "")
            exit verdict != "ok"
        }' "$log"
}

# round FLOOR GROUP...: judges groups with no host in common, all at once, and sorts their hosts into
# `passed` and `failed`.
round() {
    local k hosts runs=() groups=("${@:2}")
    passed=() failed=()
    for k in "${!groups[@]}"; do
        judge "${groups[k]/,/+}" "$1" "${groups[k]}" &
        runs+=($!)
    done
    for k in "${!groups[@]}"; do
        IFS=, read -ra hosts <<<"${groups[k]}"
        if wait "${runs[k]}"; then passed+=("${hosts[@]}"); else failed+=("${hosts[@]}"); fi
    done
}

good=() suspects=("${all[@]}") slow=()

if [ "$per_node" -gt 1 ]; then
    echo "Each node alone, against ${node_floor:=$floor} GB/s"
    round "$node_floor" "${all[@]}"
    suspects=("${passed[@]}") slow=("${failed[@]}")
elif [ ${#all[@]} = 1 ]; then
    refuse "one rank has nobody to talk to; ask for more nodes, or more tasks on each"
fi

# Pairs of neighbours. While none has passed, the hosts change places as in a tournament.
[ ${#suspects[@]} != 1 ] || good=("${suspects[@]}") suspects=("${suspects[@]:${#good[@]}}")
count=${#suspects[@]}
for ((turn = 0; turn < (count == 2 ? 1 : 3) && count > 1 && ${#good[@]} == 0; turn++)); do
    echo "Pairs of nodes, against $floor GB/s"
    pairs=()
    for ((k = 0; k + 1 < count; k += 2)); do
        pairs+=("${suspects[k]},${suspects[k + 1]}")
    done
    round "$floor" "${pairs[@]}"
    good=("${passed[@]}") suspects=("${failed[@]}" "${suspects[@]:count-count%2}")
    if [ ${#good[@]} = 0 ] && [ "$count" -gt 2 ]; then
        fixed=$((1 - count % 2))
        suspects=("${suspects[@]:0:fixed}" "${suspects[@]:fixed+1}" "${suspects[fixed]}")
    fi
done

while [ ${#good[@]} != 0 ] && [ ${#suspects[@]} != 0 ]; do
    echo "Other nodes, each with a good one, against $floor GB/s"
    pairs=()
    for ((k = 0; k < ${#suspects[@]} && k < ${#good[@]}; k++)); do
        pairs+=("${suspects[k]},${good[k]}")
    done
    suspects=("${suspects[@]:k}")
    round "$floor" "${pairs[@]}"
    for ((k = 0; k < ${#passed[@]}; k += 2)); do good+=("${passed[k]}"); done
    for ((k = 0; k < ${#failed[@]}; k += 2)); do slow+=("${failed[k]}"); done
done

problems=()
[ ${#slow[@]} = 0 ] || problems+=("slow or broken: ${slow[*]}")
[ ${#suspects[@]} = 0 ] || problems+=("no pair passed, so the fault is in the network or in any of: ${suspects[*]}")
if [ ${#good[@]} -gt 1 ]; then
    echo "The ${#good[@]} good nodes together, against $floor GB/s"
    # Whole steps of 4 end at the size itself.
    least=$(numfmt --from=iec "${size^^}")
    while ((least % 4 == 0 && least >= 32)); do least=$((least / 4)); done
    judge sweep "$floor" "$(IFS=, && echo "${good[*]}")" -b "$least" -f 4 -J "$logs/sweep.json" --plot "$logs/sweep.svg" ||
        problems+=("nodes that pass in pairs fail together, so look at the switches")
    grep -v '^#  Rank' "$logs/sweep.txt" || true
fi

[ ${#problems[@]} = 0 ] || { printf 'FAILED: %s\n' "${problems[@]}" && exit 1; }
echo "PASSED: $SLURM_JOB_NODELIST"
