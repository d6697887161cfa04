#!/usr/bin/env bash
# Prints a digest of the source in the current folder. A branch or a tag can move, so this is what
# tells whether a cached or a released program was built from it.
set -euo pipefail

find . \( -name .git -o -path ./target -o -path ./docs \) -prune -o -type f -print0 |
    LC_ALL=C sort -z | xargs -0 shasum -a 256 | shasum -a 256 | cut -d ' ' -f 1
