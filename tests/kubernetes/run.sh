#!/usr/bin/env bash
# Tests `twinbench run --kubernetes` on a real API server and kubelet. It needs root.
#
#   run.sh TWINBENCH TOOLS WORK
#
# TOOLS is a conda prefix with Kubernetes, etcd, Redis and MySQL, and WORK an empty folder. All of it
# runs in namespaces of its own, so it can reach nothing else and ends with this script.
set -euo pipefail

if [[ ${1:-} != --inside ]]; then
  exec unshare --net --mount --pid --uts --fork --mount-proc --kill-child bash "$0" --inside "$@"
fi
here=$(cd "$(dirname "$0")" && pwd)
readonly here program=$2 tools=$3 work=$4
export PATH=$tools/bin:$PATH:/usr/sbin HOME=$work
unset "${!TWINBENCH_@}" "${!KUBERNETES_@}" {http,https,all}_proxy {HTTP,HTTPS,ALL}_PROXY
cd "$work"

fail() {
  echo "error: $*" >&2
  exit 1
}

# wait_until WHAT COMMAND... The limit only guards against a hang.
wait_until() {
  local deadline=$((SECONDS + 150))
  until "${@:2}" >waited.out 2>&1; do
    if ((SECONDS > deadline)); then
      tail -n 15 -- *.log waited.out >&2
      fail "gave up waiting until $1"
    fi
    sleep 0.3
  done
}

# shellcheck source=tests/kubernetes/cluster.sh
source "$here/cluster.sh"
# shellcheck source=tests/kubernetes/checks.sh
source "$here/checks.sh"

isolate
start_cluster
start_servers
for check in "${CHECKS[@]}"; do
  "$check"
  echo "ok at $SECONDS s: ${check//_/ }"
done
