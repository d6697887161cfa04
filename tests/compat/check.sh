#!/usr/bin/env bash
# The compatibility promise, for each commit in the file `releases`. `.ci/run compat` runs this
# with an empty folder as its argument.
#
# It makes a project whose one commit depends on the release, and whose working tree depends on
# today's crate, as in a pull request that upgrades twinbench. A release needs a line in
# `releases`, and a folder of that name with an `api.rs` that uses its whole public API.
set -euo pipefail

here=$(cd "$(dirname "$0")" && pwd)
repository=$(cd "$here/../.." && pwd)
readonly here repository scratch=$1
export CARGO_TARGET_DIR=${CARGO_TARGET_DIR:-$repository/target}
export TWINBENCH_PROVIDER=process TWINBENCH_DATA_DIR=$scratch/data
# The gates here are meant to fail, which is no news for the job's summary.
unset GITHUB_STEP_SUMMARY GITHUB_ACTIONS

fail() {
    echo "error: $*" >&2
    exit 1
}

# Unpacks the release into $source, once. Its package gets a name of its own, so that Cargo can
# never take its files for today's, whatever their times.
unpack() {
    git -C "$repository" cat-file -e "$release^{commit}" 2>/dev/null ||
        fail "the release $release is not in this clone's history; get it with" \
            "\`git fetch --unshallow\`, or with \`fetch-depth: 0\` in actions/checkout"
    [[ ! -d $source ]] || return 0
    rm -rf "$source.part"
    mkdir -p "$source.part"
    git -C "$repository" archive "$release" | tar -x -C "$source.part"
    sed -i "0,/^name = .*/s//name = \"twinbench-$release\"/" "$source.part/Cargo.toml"
    mv "$source.part" "$source"
}

# manifest NAME_OF_THE_RELEASE NAME_OF_TODAY'S: the project uses the one that is named `twinbench`.
# With both as dependencies, and with the repository's development dependencies and profile, every
# crate has the features that it has under `cargo test`, and none is compiled again.
manifest() {
    cat <<EOF
[package]
name = "upgrade"
edition = "2024"

[workspace]

[[bench]]
name = "cases"
harness = false

[dependencies]
$1 = { package = "twinbench-$release", path = "$source" }
$2 = { package = "twinbench", path = "$repository" }

EOF
    awk '/^\[/ { keep = /^\[(dev-dependencies|profile\.dev)/ } keep' "$repository/Cargo.toml"
}

# build PATH: compiles the project, `api.rs` included, and copies its `twinbench` program there.
build() {
    cargo bench --no-run --bench cases
    cp "$CARGO_TARGET_DIR/debug/upgrade" "$1"
}

make_project() {
    mkdir -p src/bin benches
    cp "$here"/{twinbench.toml,bitmap.redis,orders.sql} "$repository/Cargo.lock" .
    cp "$here/$release/api.rs" src/bin/upgrade_api.rs
    cp "$source/src/main.rs" src/main.rs
    echo 'fn main() -> std::process::ExitCode { twinbench::Bench::new().run() }' >benches/cases.rs
    manifest twinbench today >Cargo.toml
    build "$old"
    git init --quiet --initial-branch main
    git add .
    git -c user.name=test -c user.email=test@example.invalid -c commit.gpgsign=false \
        commit --quiet --no-verify --message "Use the release"
    manifest released twinbench >Cargo.toml
    cp "$repository/src/main.rs" src/main.rs
    build "$new"
    ! cmp --silent "$old" "$new" || fail "Cargo built the same program for both sides"
}

# expect STATUS COMMAND...
expect() {
    local status=0
    "${@:2}" || status=$?
    ((status == $1)) || fail "\`${*:2}\` exited with $status, not $1"
}

check_suites() {
    local suite
    git init --quiet --initial-branch main "$work/init"
    (cd "$work/init" && "$old" init >/dev/null)
    for suite in "$work/init/twinbench.toml" "$source"/{benches/suites,examples/*}/*.toml; do
        "$old" list --suite "$suite" >"$work/old.ids"
        "$new" list --suite "$suite" | diff "$work/old.ids" - || fail "$suite has other cases today"
    done
}

# Leaves the working tree slower than the commit.
check_records() {
    local record format
    "$old" run --out "$work/old-out" >/dev/null
    sed -i 's/ 100 / 8000000 /' bitmap.redis
    sed -i '/CREATE INDEX/d' orders.sql
    expect 1 "$old" gate ^redis --base HEAD --out "$work/old-out" >/dev/null
    for record in "$work"/old-out/runs/*.json; do
        for format in text markdown csv; do
            "$new" report --run "$record" --format "$format" >"$work/printed"
            grep --quiet redis/count_bits "$work/printed" || fail "$record as $format lacks its case"
        done
    done
    rm -r "$work/old-out/report"
    "$new" report --out "$work/old-out" >/dev/null
    grep --quiet 'History <small>2 records' "$work/old-out/report/index.html" ||
        fail "the page does not have both of the release's records"
}

check_gate() {
    expect 1 "$new" gate --base HEAD --bench cases --out "$work/out"
    jq --exit-status '
        (.cases | map({(.id): .verdict}) | add)
            == {"redis/count_bits": "regressed", "mysql/charge": "regressed"}
        and all(.cases[]; .time_ratio.low > 1 and [.metrics[].name] == ["time"])
    ' "$work"/out/runs/*.json >/dev/null || fail "the gate did not catch both cases by time alone"
}

# The gate builds with `cargo bench`. This has that make a debug build, as the tests do.
mkdir -p "$scratch/bin" "$TWINBENCH_DATA_DIR"
cat >"$scratch/bin/cargo" <<EOF
#!/bin/sh
[ "\$1" != bench ] || set -- "\$@" --profile dev
exec "$(command -v cargo)" "\$@"
EOF
chmod +x "$scratch/bin/cargo"
PATH=$scratch/bin:$PATH

mapfile -t releases <"$here/releases"
for release in "${releases[@]}"; do
    # Not in the target folder: the gate's copy of that would lack it, and compile it again.
    source=${XDG_CACHE_HOME:-$HOME/.cache}/twinbench-tests/releases/$release work=$scratch/$release
    old=$work/old new=$work/new
    unpack
    mkdir -p "$work/project"
    cd "$work/project"
    for part in make_project check_suites check_records check_gate; do
        echo "-- $release: $part, at $SECONDS s"
        "$part"
    done
done
