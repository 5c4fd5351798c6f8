# shellcheck shell=bash
# What the scripts share: finding the checkout, installing packages and building. To be sourced.

set -Eeuo pipefail

ROOT=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
BUILD_DIR=$(realpath -m -- "${BUILD_DIR:-$ROOT/build}")
BUILD_PACKAGES=(g++ meson ninja-build pkg-config libboost-dev libibverbs-dev librdmacm-dev
  systemtap-sdt-dev catch2)

say() { printf '%s: %s\n' "${0##*/}" "$*" >&2; }
die() { say "$@"; exit 1; }

# Prints the comment at the top of the running script.
usage() { sed -n '2,/^$/s/^# \{0,1\}//p' "$0"; }

# need PACKAGE...: install those of these Debian packages that are missing.
need() {
  if ! command -v apt-get >/dev/null; then
    say "this is not Debian; going on as if the counterparts of these were installed: $*"
    return
  fi
  local package missing=() as_root=()
  for package; do
    [[ $(dpkg-query -W -f '${db:Status-Status} ' "$package" 2>/dev/null) =~ (^| )installed ]] ||
      missing+=("$package")
  done
  ((${#missing[@]})) || return 0

  if ((EUID != 0)); then
    command -v sudo >/dev/null || die "no sudo here; as root, run: apt-get install ${missing[*]}"
    as_root=(sudo)
  fi
  say "installing with ${as_root[*]:+sudo }apt-get: ${missing[*]}"
  local apt=("${as_root[@]}" env DEBIAN_FRONTEND=noninteractive
    apt-get -qq -y -o DPkg::Lock::Timeout=300 -o Dpkg::Use-Pty=0)
  "${apt[@]}" update || say 'apt-get update failed; trying the package lists that are here'
  "${apt[@]}" install --no-install-recommends "${missing[@]}" >/dev/null
}

# configure DIR [MESON_OPTION...]: make DIR a build folder, unless it is one already.
# Words in $MESON_OPTIONS are further options.
configure() {
  local extra
  read -ra extra <<<"${MESON_OPTIONS-}"
  need "${BUILD_PACKAGES[@]}"
  [[ -f $1/build.ninja ]] || meson setup "$1" "$ROOT" "${@:2}" "${extra[@]}"
}

# await_text PID FILE TEXT: wait until process PID has written TEXT to FILE.
await_text() {
  local deadline=$((SECONDS + 60))
  until grep -qsF -- "$3" "$2"; do
    if ! kill -0 "$1" 2>/dev/null || ((SECONDS > deadline)); then
      grep -qsF -- "$3" "$2" && return
      cat -- "$2" >&2
      die "gave up waiting for \"$3\""
    fi
    sleep 0.05
  done
}

# Makes the folder $SCRATCH. On exit it is removed, and background jobs are ended.
use_scratch() {
  SCRATCH=$(mktemp -d)
  trap 'jobs -p | xargs -r kill 2>/dev/null || true; rm -rf -- "$SCRATCH"' EXIT
}

# The first of 20 ports below those that Linux gives to outgoing connections. Scripts that run at
# the same time are unlikely to get the same ones.
spare_port() { echo $((10000 + $$ % 1000 * 20)); }
