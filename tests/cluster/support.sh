# shellcheck shell=bash
# Sourced by a script whose arguments are BUILD CHECK...: puts the build on the PATH, and moves to a
# scratch folder that all nodes share.
set -euo pipefail
here=$(dirname "$(readlink -f "$0")")
build=$(readlink -f "$1")
shift
# shellcheck source=scripts/mpi-settings.sh
. "$here/../../scripts/mpi-settings.sh"
export PATH=$build/bin:$PATH TUTTI_BACKEND=cpu TUTTI_TIMEOUT=120
scratch=$(mktemp -d -p "${BED_SHARED:-${TMPDIR:-/tmp}}")
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"
out=$scratch/out

fail() {
    cat "$out"
    echo "FAILED: $*"
    exit 1
}

# gives STATUS COMMAND...: STATUS is a pattern, and the output goes to $out.
gives() {
    local status=0
    timeout --kill-after=5 300 "${@:2}" >"$out" 2>&1 </dev/null || status=$?
    [[ $status =~ ^($1)$ ]] || fail "the status is $status, not $1, of: ${*:2}"
}

says() {
    grep -Eq -- "$1" "$out" || fail "no line matches: $1"
}

# ranks_are_on HOSTS: by the header that tutti-perf printed.
ranks_are_on() {
    [ "$(awk '/^#  Rank/ { printf "%s ", $9 }' "$out")" = "$1 " ] || fail "the ranks are not on $1"
}

is_hydra() {
    [[ $("${MPIEXEC:-mpirun}" --version) == *HYDRA* ]]
}

eventually() {
    for _ in $(seq 600); do
        ! "$@" || return 0
        sleep 0.1
    done
    fail "this never came true: $*"
}

run_checks() {
    for check in "$@"; do
        "check_$check"
        echo "$check is right"
    done
}
