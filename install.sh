#!/bin/sh
# Installs tenv into an environment of its own under $TENV_ROOT, and writes the shims.
set -eu
unset PYTHONPATH PYTHONHOME # they would reach the installer's own children

UNFINISHED=.tenv-unfinished # in an environment, with the time at which it was begun

usage() {
  cat <<'EOF'
Usage: ./install.sh [OPTIONS] [TOOL [REQUEST]]

Installs or upgrades tenv. With a tool, such as `tofu 1.6.1`, it also installs that version and
makes it your default. It needs Python 3.11 or later, unless you install a bundle. It needs no root.

  --from SOURCE     Install this bundle, wheel, directory or git+ URL, not this checkout.
  --without state   Leave out the libraries that read remote state. Upgrades
                    remember that. A bundle always has them.
  --with state      Add those libraries again.
  --only NAMES      Write only these shims, as `tenv setup --only` does.
  --modify-profile  Add the shims to PATH in your shell's profile.
  --quiet           Do not show progress, or the line for PATH.

TENV_ROOT is where everything goes (~/.tenv), and TENV_PYTHON names the Python to use.
EOF
}

fail() {
  printf 'install.sh: %s\n' "$1" >&2
  exit "${2:-1}"
}

say() {
  [ -n "$quiet" ] || printf 'install.sh: %s\n' "$1" >&2
}

warn() {
  printf 'install.sh: warning: %s\n' "$1" >&2
}

has() {
  command -v "$1" >/dev/null 2>&1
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

command_for_python() {
  if [ "$(uname)" = Darwin ]; then echo 'brew install python'
  elif has apt-get; then echo 'sudo apt-get install python3-venv'
  elif has dnf; then echo 'sudo dnf install python3.12'
  elif has apk; then echo 'apk add python3'
  elif has zypper; then echo 'sudo zypper install python312'
  elif has pacman; then echo 'sudo pacman -S python'
  else echo 'curl -LsSf https://astral.sh/uv/install.sh | sh'
  fi
}

make_environment() {
  python=$(find_python) || [ -z "${TENV_PYTHON:-}" ] || fail "TENV_PYTHON is not Python 3.11 or later"
  if has uv; then
    uv venv --quiet --allow-existing --no-project --python "${python:->=3.11}" "$environment"
  elif [ -z "$python" ]; then
    fail "no Python 3.11 or later was found; get one with \`$(command_for_python)\`"
  else
    "$python" -I -m venv "$environment" ||
      fail "Python could not make an environment; on Debian and Ubuntu, install python3-venv"
  fi
}

add_packages() {
  if has uv; then
    uv pip install --quiet --python "$environment" --compile-bytecode --refresh-package tenv-iac "$@"
  else
    "$environment/bin/python" -I -m pip install --quiet --disable-pip-version-check "$@"
  fi
}

add_locked() {
  add_packages --no-deps --require-hashes --requirement "$@"
}

add_core() {
  lock=$locks/core.txt
  [ -f "$lock" ] || lock=$locks/base.txt # its name in 0.2
  add_locked "$lock"
}

add_state() {
  if ! add_locked "$locks/state.txt" --no-compile; then
    add_core >/dev/null 2>&1 || return # so that the advice is given only where it works
    fail "the libraries that read remote state could not be installed, for the reason \
above; nothing was changed. Pass \`--without state\` to go without them"
  fi
  for libraries in "$environment"/lib/*/site-packages; do
    (trim "$libraries") || return
    "$environment/bin/python" -I -m compileall -qq -j 0 "$libraries" || : # it only saves time
  done
}

trim() {
  [ -f "$locks/unused" ] || return 0 # an older release
  cd "$1" || return
  wanted=" $(sed '/^#/d' "$locks/aws-services" | tr '\n' ' ')"
  # shellcheck disable=SC2046 # they are patterns
  set -- $(sed '/^#/d' "$locks/unused")
  for service in botocore/data/*/; do
    service=${service%/}
    case $wanted in *" ${service##*/} "*) ;; *) set -- "$@" "$service" ;; esac
  done
  rm -rf -- "$@"
}

install_package() {
  make_environment || return
  if [ -f "$source/requirements/build.txt" ]; then
    add_locked "$source/requirements/build.txt" && add_packages --no-deps --no-build-isolation "$source"
  else
    add_packages --no-deps "$source"
  fi || return
  if [ ! -d "$locks" ]; then # the first release has none
    add_packages "$source"
  elif [ "$state" = with ]; then
    add_state
  else
    add_core
  fi
}

is_bundle() {
  [ -f "$1" ] && [ "$(tar -tzf - <"$1" 2>/dev/null | head -n 1)" = tenv-bundle/ ]
}

install_bundle() {
  tar -xzf - -C "$environment" --no-same-owner --strip-components 1 <"$1" || return
  "$environment/bin/python" -I -c '' ||
    fail "this bundle is for $(cat "$environment/platform"), and does not run here; nothing was changed"
}

install_source() {
  case $source in
    https://*/tenv-bundle-*.tar.gz)
      curl --fail --silent --show-error --location --proto '=https' --output "$download" "$source" &&
        install_bundle "$download"
      ;;
    *) if is_bundle "$source"; then install_bundle "$source"; else install_package; fi ;;
  esac
}

write_shims() {
  # The `setup` of a release that has no $UNFINISHED would overwrite another program of our name.
  if ! grep -qsF "$UNFINISHED" "$environment/share/tenv-iac/install.sh" && is_foreign "$root/bin/tenv"; then
    mv "$root/bin/tenv" "$root/bin/tenv.kept-${environment##*/}" || return
    warn "$root/bin/tenv was not tenv's own, so it is kept as tenv.kept-${environment##*/}"
  fi
  "$environment/bin/python" -I -m tenv --quiet --root-path "$root" setup ${only:+--only "$only"}
}

is_foreign() {
  [ -e "$1" ] && ! grep -qsE 'tenv-iac launcher|^from tenv\.cli' "$1"
}

is_on_path() {
  case :$PATH: in *:"$root/bin":*) ;; *) return 1 ;; esac
}

# Two containers that share the root can have the same process id in the same second.
claim_environment() {
  for number in $$ $$1 $$2 $$3 $$4 $$5 $$6 $$7 $$8 $$9; do
    environment=$root/environments/$(date -u +%Y%m%d%H%M%S)-$number
    mkdir -p "$root/environments" || return
    if problem=$(mkdir "$environment" 2>&1); then
      date +%s >"$environment/$UNFINISHED"
      return
    fi
  done
  printf '%s\n' "$problem" >&2
  return 1
}

lock() {
  "$environment/bin/python" -I -c "import fcntl; fcntl.flock(9, fcntl.LOCK_EX | $1)"
}

# Installs build side by side, and then go on one at a time. The kernel holds the lock until this
# script ends, however it ends.
take_turn() {
  mkdir -p "$root/libexec" && command exec 9>>"$root/libexec/installed.lock" || return
  if ! lock fcntl.LOCK_NB 2>/dev/null; then
    say "waiting for another install into $root"
    lock 0 || return
  fi
  [ -f "$environment/$UNFINISHED" ] || fail "tenv was uninstalled meanwhile; run this again"
  previous=$(sed -n 's|^python=.*/environments/\([0-9-]*\)/bin/python[0-9.]*$|\1|p' "$root/libexec/launcher.conf" 2>/dev/null || true)
}

# By its name and by what we wrote in it, as in tenv/store/environments.py. One that is unfinished
# may be another install's, on any machine that shares the root, so it has a day.
is_spent() {
  [ ! -L "$1" ] && printf '%s\n' "${1##*/}" | grep -qxE '[0-9]{14}-[0-9]+' || return
  if [ -f "$1/$UNFINISHED" ]; then
    started=$(grep -sxE '[0-9]+' "$1/$UNFINISHED") && [ "$started" -lt $(($(date +%s) - 86400)) ]
  else
    set -- "$1"/lib/python*/site-packages/tenv_iac-*.dist-info
    [ -d "$1" ]
  fi
}

# The mark goes last, so that a later install can finish a removal that was cut short.
remove_environment() {
  echo 0 >"$1/$UNFINISHED" && rm -rf "${1:?}"/* && rm -rf "$1"
}

clear_up() {
  rm -f "$download"
  grep -qsF "/${environment##*/}/" "$root"/libexec/launcher.* || rm -rf "$environment"
  rmdir "$root/environments" 2>/dev/null || true
}

source=$(CDPATH='' cd -- "$(dirname -- "$0")" && pwd)
only='' modify_profile='' tool='' request='' quiet='' state=''
while [ $# -gt 0 ]; do
  case $1 in
    -h | --help) usage && exit ;;
    --modify-profile) modify_profile=yes ;;
    --quiet) quiet=yes ;;
    --from) [ $# -gt 1 ] || fail "--from needs a source" 2; source=$2; shift ;;
    --only) [ $# -gt 1 ] || fail "--only needs names" 2; only=$2; shift ;;
    --with) [ "${2:-}" = state ] || fail "--with takes one extra: state" 2; state=with; shift ;;
    --without) [ "${2:-}" = state ] || fail "--without takes one extra: state" 2; state=without; shift ;;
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
case $source in /* | *:*) ;; *) source=$PWD/$source ;; esac
case $source in /*) [ -e "$source" ] || fail "there is no $source; name another source with --from" ;; esac

root=${TENV_ROOT:-${TOFUENV_ROOT:-${TFENV_ROOT:-${HOME:?set HOME or TENV_ROOT}/.tenv}}}
case $root in /*) ;; \~ | \~/*) root=${HOME:?}${root#?} ;; *) root=$PWD/$root ;; esac
while [ "$root" != / ] && [ "$root" != "${root%/}" ]; do root=${root%/}; done
record=$root/libexec/installed.conf
if [ -z "$state" ]; then
  # 0.2 wrote an empty `with=`, whether or not anybody chose that.
  if grep -qsFx without=state "$record"; then state=without; else state=with; fi
fi

# Each run builds a new environment, so the shims keep working until it is complete.
claim_environment || fail "tenv could not be installed, for the reason above; nothing was changed"
locks=$environment/share/tenv-iac/requirements download=$environment/download
trap clear_up EXIT
trap 'exit 130' HUP INT TERM
say "installing tenv into $root"
if ! { install_source >&2 && take_turn && write_shims; }; then
  fail "tenv could not be installed, for the reason above; nothing was changed"
fi
# The first release's `setup` does not write the `tenv` command.
[ -d "$locks" ] || ln -sf "$environment/bin/tenv" "$root/bin/tenv"
# For `tenv self update`. Private, since a URL can hold a token.
(umask 077 && printf 'source=%s\n%s=state\n' "$source" "$state" >"$record")
rm -f "$download" "$environment/$UNFINISHED"
trap - EXIT
for old in "$root"/environments/*; do
  # The previous one stays, for any shim that is still running from it.
  if [ "$old" != "$environment" ] && [ "${old##*/}" != "$previous" ] && is_spent "$old"; then
    remove_environment "$old" || warn "$old is no longer needed, but could not be removed"
  fi
done

line="export PATH=$(quoted "$root/bin"):\"\$PATH\""
case ${SHELL:-} in
  */zsh) profile=${ZDOTDIR:-$HOME}/.zshrc ;;
  */bash) if [ "$(uname)" = Darwin ]; then profile=$HOME/.bash_profile; else profile=$HOME/.bashrc; fi ;;
  */fish) profile=${XDG_CONFIG_HOME:-$HOME/.config}/fish/config.fish line="fish_add_path --move $(quoted "$root/bin")" ;;
  *) profile=${HOME:-}/.profile ;;
esac
if [ -z "$modify_profile" ]; then
  grep -qsFx -- "$line" "$profile" || { [ -n "$previous" ] && is_on_path; } ||
    say "add this line to the end of $profile, and open a new terminal (--modify-profile adds it for you):"
elif ! grep -qsFx -- "$line" "$profile"; then
  mkdir -p "$(dirname "$profile")"
  printf '\n# tenv\n%s\n' "$line" >>"$profile"
  say "added this line to $profile; open a new terminal to use tenv:"
fi
[ -n "$quiet" ] || printf '%s\n' "$line"

if [ -n "$tool" ]; then
  PATH=$root/bin:$PATH
  tenv "$tool" use --install --force-remote "${request:-latest}"
  cd "$root" # away from any project, so that it is the default that runs
  [ ! -e "bin/$tool" ] || "bin/$tool" "$version_argument"
fi
