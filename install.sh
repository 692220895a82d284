#!/bin/sh
# Installs tenv into an environment of its own under $TENV_ROOT, and writes the shims.
set -eu

usage() {
  cat <<'EOF'
Usage: ./install.sh [OPTIONS] [TOOL [REQUEST]]

Installs or upgrades tenv. With a tool, such as `tofu 1.6.1`, it also installs that version and
makes it your default. It needs Python 3.11 or later, and no root.

  --from SOURCE     Install this wheel, directory or git+ URL, not this checkout.
  --only NAMES      Write only these shims, as `tenv setup --only` does.
  --modify-profile  Add the shims to PATH in your shell's profile.

TENV_ROOT is where everything goes (~/.tenv), and TENV_PYTHON names the Python to use.
EOF
}

fail() {
  printf 'install.sh: %s\n' "$1" >&2
  exit "${2:-1}"
}

quoted() {
  case $1 in
    *[!A-Za-z0-9_./-]*) printf "'%s'" "$(printf %s "$1" | sed "s/'/'\\\\''/g")" ;;
    *) printf %s "$1" ;;
  esac
}

find_python() {
  for name in ${TENV_PYTHON:+"$TENV_PYTHON"} python3 python3.15 python3.14 python3.13 python3.12 python3.11 python; do
    "$name" -I -c 'import sys; sys.version_info >= (3, 11) or sys.exit(1); print(sys.executable)' 2>/dev/null && return
    [ "$name" != "${TENV_PYTHON:-}" ] || return 1
  done
  return 1
}

build_environment() {
  if command -v uv >/dev/null 2>&1; then
    uv venv --quiet --no-project --python "${python:->=3.11}" "$environment" &&
      uv pip install --quiet --python "$environment" --compile-bytecode --refresh-package tenv-iac "$source"
  else
    [ -n "$python" ] || fail "no Python 3.11 or later was found; install one, or name it in TENV_PYTHON"
    "$python" -I -m venv "$environment" ||
      fail "Python could not make an environment; on Debian and Ubuntu, install python3-venv"
    "$environment/bin/python" -I -m pip install --quiet --disable-pip-version-check "$source"
  fi
}

source=$(CDPATH='' cd -- "$(dirname -- "$0")" && pwd)
only='' modify_profile='' tool='' request=''
while [ $# -gt 0 ]; do
  case $1 in
    -h | --help) usage && exit ;;
    --modify-profile) modify_profile=yes ;;
    --from) [ $# -gt 1 ] || fail "--from needs a source" 2; source=$2; shift ;;
    --only) [ $# -gt 1 ] || fail "--only needs names" 2; only=$2; shift ;;
    -*) fail "there is no option $1; see --help" 2 ;;
    *)
      [ -z "$request" ] || fail "there are too many arguments; see --help" 2
      if [ -z "$tool" ]; then tool=$1; else request=$1; fi
      ;;
  esac
  shift
done

version_argument=version
case $tool in
  '') ;;
  tofu | opentofu) tool=tofu ;;
  tf | terraform) tool=terraform ;;
  tg | terragrunt) tool=terragrunt version_argument=--version ;;
  tm | terramate) tool=terramate ;;
  at | atmos) tool=atmos ;;
  *) fail "'$tool' is not one of tofu, terraform, terragrunt, terramate and atmos" 2 ;;
esac
if [ -d "$source" ] && [ ! -f "$source/tenv/__init__.py" ]; then
  fail "$source is not a checkout of tenv; run this from one, or pass --from"
fi

root=${TENV_ROOT:-${TOFUENV_ROOT:-${TFENV_ROOT:-${HOME:?set HOME or TENV_ROOT}/.tenv}}}
case $root in /*) ;; *) root=$PWD/$root ;; esac
python=$(find_python) || [ -z "${TENV_PYTHON:-}" ] || fail "TENV_PYTHON is not Python 3.11 or later"

# Each run builds a new environment, so the shims keep working until it is complete.
mkdir -p "$root/environments" "$root/bin"
environment=$root/environments/$(date +%Y%m%d%H%M%S)-$$
previous=$(readlink "$root/bin/tenv" || true)
trap 'rm -rf "$environment"' EXIT
trap 'exit 130' HUP INT TERM
echo "install.sh: installing tenv into $root" >&2
build_environment >&2 || fail "tenv could not be installed, for the reason above; nothing was changed"
"$environment/bin/tenv" --quiet --root-path "$root" version >/dev/null
trap - EXIT
"$environment/bin/tenv" --quiet --root-path "$root" setup ${only:+--only "$only"}
ln -s "$environment/bin/tenv" "$root/bin/.tenv-$$"
mv -f "$root/bin/.tenv-$$" "$root/bin/tenv"
for old in "$root"/environments/*; do
  # The previous one stays, for any shim that is still running from it.
  [ "$old" = "$environment" ] || [ "$old/bin/tenv" = "$previous" ] || rm -rf "$old"
done

line="export PATH=$(quoted "$root/bin"):\"\$PATH\""
case ${SHELL:-} in
  */zsh) profile=${ZDOTDIR:-$HOME}/.zshrc ;;
  */bash) if [ "$(uname)" = Darwin ]; then profile=$HOME/.bash_profile; else profile=$HOME/.bashrc; fi ;;
  */fish) profile=${XDG_CONFIG_HOME:-$HOME/.config}/fish/config.fish line="fish_add_path --move $(quoted "$root/bin")" ;;
  *) profile=${HOME:-}/.profile ;;
esac
if [ -z "$modify_profile" ]; then
  echo "install.sh: to use tenv, run this line and end $profile with it (--modify-profile does that):" >&2
elif ! grep -qsFx -- "$line" "$profile"; then
  mkdir -p "$(dirname "$profile")"
  printf '\n# tenv\n%s\n' "$line" >>"$profile"
  echo "install.sh: added this line to $profile; run it to use tenv in this shell:" >&2
fi
printf '%s\n' "$line"

if [ -n "$tool" ]; then
  PATH=$root/bin:$PATH
  tenv "$tool" use --install --force-remote "${request:-latest}"
  cd "$root" # away from any project, so that it is the default that runs
  [ ! -e "bin/$tool" ] || "bin/$tool" "$version_argument"
fi
