name: Install twinbench
description: Builds the twinbench of this action's own revision and puts it on PATH. Needs Cargo.
branding:
  icon: activity
  color: blue

runs:
  using: composite
  steps:
    # The key comes from the source, because a branch or a tag can move.
    - id: source
      shell: bash
      working-directory: ${{ github.action_path }}
      run: |
        digest=$(find . \( -name .git -o -path ./target -o -path ./docs \) -prune -o -type f -print0 |
          LC_ALL=C sort -z | xargs -0 shasum -a 256 | shasum -a 256)
        echo "key=twinbench-${ImageOS:-$RUNNER_OS}-$RUNNER_ARCH-${digest%% *}" >> "$GITHUB_OUTPUT"
    - id: cache
      uses: actions/cache/restore@v6
      with:
        path: ${{ runner.temp }}/twinbench
        key: ${{ steps.source.outputs.key }}
    # Built in its own folder, where the caller's rust-toolchain.toml does not apply.
    - if: steps.cache.outputs.cache-hit != 'true'
      shell: bash
      working-directory: ${{ github.action_path }}
      run: cargo install --locked --path . --root "$RUNNER_TEMP/twinbench"
    # Saved now rather than when the job ends, which a failed gate would prevent.
    - if: steps.cache.outputs.cache-hit != 'true'
      uses: actions/cache/save@v6
      with:
        path: ${{ runner.temp }}/twinbench
        key: ${{ steps.source.outputs.key }}
    - shell: bash
      run: echo "$RUNNER_TEMP/twinbench/bin" >> "$GITHUB_PATH"
