#!/usr/bin/env bash
# install.sh DIGEST FOLDER: puts the program of the source in the current folder into FOLDER/bin.
#
# RELEASES is the address of a repository's releases, and may be empty. Each release has a list of
# checksums that is named after the digest of its source.
set -euo pipefail
readonly digest=$1 root=$2

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

version=$(sed -n 's/^version = "\(.*\)"$/\1/p' Cargo.toml | head -n 1)
archive=twinbench-$RUNNER_OS-$RUNNER_ARCH.tar.gz

fetch() {
    curl --fail --silent --location --retry 3 --output "$scratch/$1" "$RELEASES/download/v$version/$1"
}

if [[ -n $RELEASES ]] && fetch "SHA256SUMS-$digest" &&
    checksum=$(grep " $archive\$" "$scratch/SHA256SUMS-$digest") && fetch "$archive"; then
    if ! (cd "$scratch" && shasum -a 256 --check --status <<< "$checksum"); then
        echo "::error::$archive of release v$version does not match its checksum"
        exit 1
    fi
    tar -xzf "$scratch/$archive" -C "$scratch" twinbench
    # A runner with an older system than the release's cannot run it.
    if "$scratch/twinbench" --version; then
        mkdir -p "$root/bin"
        mv "$scratch/twinbench" "$root/bin/"
        exit
    fi
fi

echo "No release has a program of this source for this runner, so it is built."
# In a copy, where neither the caller's Cargo workspace nor its rust-toolchain.toml applies.
mkdir "$scratch/source"
tar -c --exclude=./.git --exclude=./target . | tar -x -C "$scratch/source"
cd "$scratch/source"
cargo install --locked --path . --root "$root"
