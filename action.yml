name: Set up tenv
description: Install the versions that tenv.lock names, and put tenv's shims on PATH. Linux and macOS.
inputs:
  working-directory:
    description: The directory that holds tenv.lock.
    default: .
  root:
    description: Install only the tools of this root. Its path starts at working-directory.
    default: ""
  install:
    description: Whether to install any tools. `tenv check` and `tenv scan` need none.
    default: "true"
  extra:
    description: Set it to `none` to leave out the libraries that read remote state.
    default: state
  cache:
    description: Whether to keep tenv and the installed versions in the Actions cache.
    default: "true"
runs:
  using: composite
  # The steps use sh, since a container may have no bash.
  steps:
    - id: own-python
      name: Look for the runner's own Python
      shell: sh
      run: |
        check='import ensurepip, ssl, sys; assert sys.version_info >= (3, 11); print(sys.executable)'
        echo "path=$("${TENV_PYTHON:-python3}" -I -c "$check" 2>/dev/null)" >>"$GITHUB_OUTPUT"

    - id: python
      if: steps.own-python.outputs.path == ''
      uses: actions/setup-python@ece7cb06caefa5fff74198d8649806c4678c61a1 # v6.3.0
      with:
        python-version: "3.13"
        update-environment: false

    - id: prepare
      name: Choose tenv's place
      shell: sh
      env:
        PYTHON: ${{ steps.own-python.outputs.path || steps.python.outputs.python-path }}
        EXTRA: ${{ inputs.extra }}
      run: |
        # Outside GitHub's own machines, the Python of setup-python cannot find its library.
        if ! "$PYTHON" -I -c 'import ssl' 2>/dev/null; then
          export LD_LIBRARY_PATH="${PYTHON%/bin/*}/lib${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}"
          echo "LD_LIBRARY_PATH=$LD_LIBRARY_PATH" >>"$GITHUB_ENV"
        fi
        root=${TENV_ROOT:-$RUNNER_TEMP/tenv}
        echo "TENV_ROOT=$root" >>"$GITHUB_ENV"
        cd "$GITHUB_ACTION_PATH"
        about=$("$PYTHON" -I -c 'import platform, sys; print(sys.version, platform.libc_ver())')
        key=$(echo "$PYTHON $about $EXTRA" |
          "$PYTHON" -I scripts/cache_key.py install.sh pyproject.toml requirements shims tenv)
        printf '%s\n' "root=$root" "python=$PYTHON" "key=$key" >>"$GITHUB_OUTPUT"

    - id: cached
      if: inputs.cache == 'true'
      uses: actions/cache@0057852bfaa89a56745cba8c7296529d2fc39830 # v4.3.0
      with:
        key: tenv-itself-${{ runner.os }}-${{ runner.arch }}-${{ steps.prepare.outputs.key }}
        path: |
          ${{ steps.prepare.outputs.root }}/bin
          ${{ steps.prepare.outputs.root }}/environments
          ${{ steps.prepare.outputs.root }}/libexec

    - name: Install tenv
      shell: sh
      env:
        TENV_PYTHON: ${{ steps.prepare.outputs.python }}
        EXTRA: ${{ inputs.extra }}
        IS_CACHED: ${{ steps.cached.outputs.cache-hit }}
      run: |
        if [ "$IS_CACHED" != true ] || ! "$TENV_ROOT/bin/tenv" version; then
          if [ "$EXTRA" = none ]; then set -- --without state; else set -- --with "${EXTRA:-state}"; fi
          "$GITHUB_ACTION_PATH/install.sh" --quiet "$@"
        fi
        "$TENV_ROOT/bin/tenv" update-path >/dev/null

    - id: versions
      if: inputs.install == 'true' && inputs.cache == 'true'
      name: Name the versions' cache
      shell: sh
      working-directory: ${{ inputs.working-directory }}
      env:
        PYTHON: ${{ steps.prepare.outputs.python }}
        ROOT: ${{ inputs.root }}
      run: |
        # Roots with the same versions share a cache.
        wanted=${ROOT:+$(tenv scan --json -- "$ROOT" | grep -E '"(tool|version)":')}
        key=$(echo "$wanted" | "$PYTHON" -I "$GITHUB_ACTION_PATH/scripts/cache_key.py" tenv.lock)
        echo "key=$key" >>"$GITHUB_OUTPUT"

    - if: inputs.install == 'true' && inputs.cache == 'true'
      uses: actions/cache@0057852bfaa89a56745cba8c7296529d2fc39830 # v4.3.0
      with:
        key: tenv-${{ runner.os }}-${{ runner.arch }}-${{ steps.versions.outputs.key }}
        path: |
          ${{ steps.prepare.outputs.root }}/OpenTofu
          ${{ steps.prepare.outputs.root }}/Terraform
          ${{ steps.prepare.outputs.root }}/Terragrunt
          ${{ steps.prepare.outputs.root }}/Terramate
          ${{ steps.prepare.outputs.root }}/Atmos
          ${{ steps.prepare.outputs.root }}/TFLint
          ${{ steps.prepare.outputs.root }}/terraform-docs
          ${{ steps.prepare.outputs.root }}/Trivy
          ${{ steps.prepare.outputs.root }}/SOPS
          ${{ steps.prepare.outputs.root }}/Conftest

    - if: inputs.install == 'true'
      name: Install what the lock names
      shell: sh
      working-directory: ${{ inputs.working-directory }}
      env:
        ROOT: ${{ inputs.root }}
      run: |
        tenv setup --quiet # a companion that came from the cache has no shim yet
        if [ -n "$ROOT" ]; then
          cd -- "$ROOT"
          tenv install --locked
        else
          tenv sync --locked
        fi
