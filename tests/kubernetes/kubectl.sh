#!/usr/bin/env bash
# Stands in front of kubectl, and keeps in the folder $SEEN what a run shows to Kubernetes.
set -euo pipefail

echo "$*" >>"$SEEN/arguments"
if [[ $1 == delete && " $* " == *" --namespace=load "* ]]; then
  admin=("$REAL_KUBECTL" --kubeconfig "$HOME/admin.kubeconfig" --namespace load)
  "${admin[@]}" get jobs,pods --output json >"$SEEN/objects.json"
  selector=batch.kubernetes.io/job-name=$3
  for pod in $("${admin[@]}" get pods --selector "$selector" --output name); do
    "${admin[@]}" logs "$pod" >"$SEEN/${pod#pod/}.pod" 2>&1 || true
  done
fi
exec "$REAL_KUBECTL" "$@"
