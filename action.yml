name: Install twinbench
description: Puts the twinbench of this action's own revision on PATH, from its release or else built with Cargo.
branding:
  icon: activity
  color: blue

runs:
  using: composite
  steps:
    - id: source
      shell: bash
      working-directory: ${{ github.action_path }}
      run: |
        digest=$(bash action/digest.sh)
        echo "digest=$digest" >> "$GITHUB_OUTPUT"
        echo "key=twinbench-${ImageOS:-$RUNNER_OS}-$RUNNER_ARCH-$digest" >> "$GITHUB_OUTPUT"
    - id: cache
      uses: actions/cache/restore@v6
      with:
        path: ${{ runner.temp }}/twinbench
        key: ${{ steps.source.outputs.key }}
    - if: steps.cache.outputs.cache-hit != 'true'
      shell: bash
      working-directory: ${{ github.action_path }}
      env:
        DIGEST: ${{ steps.source.outputs.digest }}
        SERVER: ${{ github.server_url }}
        # Empty for a copy in the caller's own repository.
        REPOSITORY: ${{ github.action_repository }}
      run: |
        export RELEASES=${REPOSITORY:+$SERVER/$REPOSITORY/releases}
        bash action/install.sh "$DIGEST" "$RUNNER_TEMP/twinbench"
    # Saved now rather than when the job ends, which a failed gate would prevent.
    - if: steps.cache.outputs.cache-hit != 'true'
      uses: actions/cache/save@v6
      with:
        path: ${{ runner.temp }}/twinbench
        key: ${{ steps.source.outputs.key }}
    - shell: bash
      run: echo "$RUNNER_TEMP/twinbench/bin" >> "$GITHUB_PATH"
