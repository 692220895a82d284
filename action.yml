name: Set up tenv
description: Install the versions that tenv.lock names, and put tenv's shims on PATH. Linux and macOS.
inputs:
  working-directory:
    description: The directory that holds tenv.lock.
    default: .
  cache:
    description: Whether to keep the installed versions in the Actions cache.
    default: "true"
runs:
  using: composite
  steps:
    - id: python
      uses: actions/setup-python@v6
      with:
        python-version: "3.13"
        update-environment: false
    - id: install
      name: Install tenv
      shell: bash
      working-directory: ${{ inputs.working-directory }}
      env:
        TENV_PYTHON: ${{ steps.python.outputs.python-path }}
      run: |
        export TENV_ROOT="${TENV_ROOT:-$RUNNER_TEMP/tenv}"
        "$GITHUB_ACTION_PATH/install.sh"
        "$TENV_ROOT/bin/tenv" update-path >/dev/null
        echo "TENV_ROOT=$TENV_ROOT" >>"$GITHUB_ENV"
        echo "root=$TENV_ROOT" >>"$GITHUB_OUTPUT"
        echo "lock=$(git hash-object tenv.lock 2>/dev/null)" >>"$GITHUB_OUTPUT"
    - if: inputs.cache == 'true'
      uses: actions/cache@v4
      with:
        key: tenv-${{ runner.os }}-${{ runner.arch }}-${{ steps.install.outputs.lock }}
        path: |
          ${{ steps.install.outputs.root }}/OpenTofu
          ${{ steps.install.outputs.root }}/Terraform
          ${{ steps.install.outputs.root }}/Terragrunt
          ${{ steps.install.outputs.root }}/Terramate
          ${{ steps.install.outputs.root }}/Atmos
    - name: Install what the lock names
      shell: bash
      working-directory: ${{ inputs.working-directory }}
      run: tenv sync --locked
