# shellcheck shell=bash disable=SC2016,SC2034,SC2154
# What is checked on the cluster. run.sh reads this.

readonly CHECKS=(
  runs_are_killed
  both_stores_count_what_the_pods_did
  no_password_reached_kubernetes
  pods_that_cannot_start_give_the_reason
  a_cpu_limit_gives_a_warning
  a_killed_first_pod_fails_the_case
  a_deleted_pod_fails_the_case
  a_frozen_pod_fails_the_case
  ctrl_c_removes_the_job_and_the_data
  the_jobs_of_the_killed_runs_have_expired
)

# start NAME SUITE [FLAG...]: a run in a process group of its own, whose id is then in ${runs[NAME]}.
declare -A runs
start() {
  local name=$1 suite=$2
  mkdir -p "$name" front
  install "$here/kubectl.sh" front/kubectl
  SEEN=$work/$name REAL_KUBECTL=$tools/bin/kubectl PATH=$work/front:$PATH \
    KUBECONFIG=$work/tester.kubeconfig \
    TWINBENCH_KUBERNETES_IMAGE=$IMAGE TWINBENCH_KUBERNETES_NAMESPACE=load \
    TWINBENCH_REDIS_URL=redis://:$REDIS_PASSWORD@$ADDRESS \
    TWINBENCH_MYSQL_URL=mysql://app:$MYSQL_PASSWORD@$ADDRESS/shop \
    setsid "$program" run --suite "$here/$suite.toml" --out "$name/out" --json \
    --toleration role=load:NoSchedule "${@:3}" >"$name/record.json" 2>"$name/said" &
  runs[$name]=$!
}

# ends NAME STATUS [PATTERN]: the run exits with that status, and has said that.
ends() {
  local status=0
  wait "${runs[$1]}" || status=$?
  if ((status != $2)) || ! grep -qE -- "${3:-}" "$1/said"; then
    cat "$1/said" >&2
    fail "$1 ended with $status; expected $2 and \"${3:-}\""
  fi
}

# holds NAME FILTER: it is true of the run's record.
holds() {
  jq --exit-status "$2" "$1/record.json" >/dev/null || fail "$1: not $2 in $(cat "$1/said")"
}

equal() {
  [[ $2 == "$3" ]] || fail "$1: $2 is not $3"
}

calls() {
  redis INFO commandstats | sed -n "s/^cmdstat_$1:calls=\([0-9]*\).*/\1/p"
}

sql_count() {
  sql "SHOW GLOBAL STATUS LIKE '$1'" | cut -f 2
}

is_empty() {
  local objects
  objects=$(admin -n "$1" get jobs,pods --output name) && [[ -z $objects ]]
}

has_only_their_data() {
  [[ $(redis KEYS '*') == theirs && $(sql 'SHOW TABLES FROM shop') == theirs ]]
}

nothing_is_left() {
  has_only_their_data || fail "data is left: $(redis DBSIZE) keys, $(sql 'SHOW TABLES FROM shop')"
  equal Jobs "$(admin -n load get jobs --output name)" ''
  wait_until "the pods are gone" is_empty load
}

has_load() {
  local count
  count=$(calls incr)
  ((${count:-0} > 500))
}

# start_long NAME [FLAG...] returns once the pods are sending.
start_long() {
  redis CONFIG RESETSTAT >/dev/null
  start "$1" long --kubernetes 2 "${@:2}"
  wait_until "$1 sends load" has_load
}

# of_pod INDEX FILTER
of_pod() {
  admin -n load get pods --selector "batch.kubernetes.io/job-completion-index=$1" --output json |
    jq --raw-output ".items[0] | $2"
}

container_of() {
  of_pod "$1" '.status.containerStatuses[0].containerID | ltrimstr("containerd://")'
}

# Their Jobs take a while to expire, which the last check sees.
runs_are_killed() {
  start_long killed --namespace abandoned --host-network
  start never_started long --kubernetes 1 --namespace abandoned --node-selector role=none \
    --pod-timeout 10s
  wait_until "a pod is waiting" grep -q 'is waiting' never_started/said
  kill -KILL "${runs[killed]}" "${runs[never_started]}"
  wait "${runs[killed]}" "${runs[never_started]}" 2>/dev/null || true
  equal Jobs "$(admin -n abandoned get jobs --output name | wc -l)" 2
  wait_until "the pods have removed the data" has_only_their_data
}

the_jobs_of_the_killed_runs_have_expired() {
  wait_until "the Jobs have expired" is_empty abandoned
}

# A pod's log has its replies, and so also the operations that the record leaves out. For each case
# this gives those of each reply: of the warm-up, up to the first mark, of each lap, and of the halt.
replies() {
  grep '^{' "$1" | jq --slurp 'reduce (.[].ok | objects) as $it ([];
    if $it.server then . + [[]]
    elif $it.elapsed_ns then .[-1] += [$it.operations // $it.tally.operations]
    else . end)'
}

both_stores_count_what_the_pods_did() {
  local inserts tables log
  redis CONFIG RESETSTAT >/dev/null
  inserts=$(sql_count Com_insert) tables=$(sql_count Com_create_table)
  start both both --kubernetes 3 --node-selector role=load --requests cpu=100m,memory=64Mi
  ends both 0 '2 on node-a'
  for log in both/*.pod; do replies "$log"; done | jq --slurp transpose >both/replies.json
  sent() { jq ".[$1] | flatten | add" both/replies.json; }
  equal INCR "$(calls incr)" "$(sent 0)"
  equal GET "$(calls get)" "$(sent 1)"
  equal "keys loaded" "$(calls set)" 2000
  equal INSERT $(($(sql_count Com_insert) - inserts)) "$(sent 2)"
  equal "tables made" $(($(sql_count Com_create_table) - tables)) 1
  equal "operations in the record" "$(jq -c '[.cases[].operations]' both/record.json)" \
    "$(jq -c 'map(map(.[2:-1]) | flatten | add)' both/replies.json)"
  holds both '.complete and (.cases | length == 3) and all(.cases[];
    .status == "ok" and .clients == ([.pods[].clients] | add) and (.seeds | unique | length == 3)
    and all(.pods[]; .operations > 0 and .cpu > 0 and .round_trip_ns > 0 and .node == "node-a"))'
  holds both '.cases[1] | [.pods[].rate] == [300, 300, 400] and .throughput.estimate < 1100'
  grep -q '2 on node-a' both/out/report/index.html || fail "the page has no pods"
  nothing_is_left
}

no_password_reached_kubernetes() {
  grep -q '"kind": "Job"' both/objects.json || fail "the Job was not seen"
  grep -q '^attach ' both/arguments || fail "the arguments were not seen"
  local status=0
  grep -rlE "$REDIS_PASSWORD|$MYSQL_PASSWORD" both /var/log/pods /run/etcd \
    {apiserver,kubelet,containerd}.log || status=$?
  ((status == 1)) || fail "those files have a password"
}

pods_that_cannot_start_give_the_reason() {
  local flags=(long --kubernetes 1 --pod-timeout 12s)
  start too_large "${flags[@]}" --requests cpu=4000
  start no_image "${flags[@]}" --image twinbench.invalid/absent:1
  start no_program "${flags[@]}" --image "$PAUSE"
  start forbidden "${flags[@]}" --host-network
  start no_rights "${flags[@]}" --namespace default
  ends too_large 3 'error: 1 of 1 pods did not start .*Unschedulable.*Insufficient cpu'
  ends no_image 3 'error: 1 of 1 pods did not start .*(ErrImagePull|ImagePullBackOff).*absent'
  ends no_program 3 'error: pod 0 ended before the run began: .*twinbench.*not found'
  ends forbidden 3 'error: 1 of 1 pods did not start .*FailedCreate.*hostNetwork'
  ends no_rights 3 'error: kubectl create: .*cannot create resource "jobs"'
  "$program" run --kubernetes 2 --image "$IMAGE" --print-manifest |
    admin -n load create --dry-run=server -f - >/dev/null
  nothing_is_left
}

a_cpu_limit_gives_a_warning() {
  start limited both ^closed --kubernetes 1 --limits cpu=200m
  ends limited 0 'the client may be the limit in 1 of 1 pods'
  holds limited '.cases[0].pods[0].client_limit | test("its CPU limit paused it")'
  nothing_is_left
}

# fails NAME PATTERN: the first case has failed with that, and the second was not tried.
fails() {
  ends "$1" 3 "error: first/incr: $2"
  holds "$1" '(.complete | not) and [.cases[] | .status, .throughput] == ["failed", null]'
}

a_killed_first_pod_fails_the_case() {
  start_long first_killed
  ctr tasks kill --signal SIGKILL "$(container_of 0)"
  fails first_killed 'pod 0 ended: exit status 137'
  nothing_is_left
}

a_deleted_pod_fails_the_case() {
  start_long deleted
  admin -n load delete pod "$(of_pod 1 .metadata.name)" --wait=false >/dev/null
  fails deleted 'pod 1 ended: it was deleted'
  nothing_is_left
}

a_frozen_pod_fails_the_case() {
  local container
  start_long frozen --pod-timeout 15s
  container=$(container_of 1)
  ctr tasks kill --signal SIGSTOP "$container"
  fails frozen 'pod 1 stopped answering'
  ctr tasks kill --signal SIGKILL "$container"
  nothing_is_left
}

ctrl_c_removes_the_job_and_the_data() {
  start_long interrupted
  kill -INT -- "-${runs[interrupted]}"
  ends interrupted 3 'error: interrupted'
  start unscheduled long --kubernetes 1 --node-selector role=none
  wait_until "a pod is waiting" grep -q 'is waiting' unscheduled/said
  kill -INT -- "-${runs[unscheduled]}"
  ends unscheduled 3 'error: interrupted'
  nothing_is_left
}
