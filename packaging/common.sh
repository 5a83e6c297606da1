# Sourced by the set-up scripts.
# shellcheck shell=bash

die() { echo "${0##*/}: $*" >&2; exit 1; }

# True when as_root will work; sudo may ask for a password.
can_be_root() { ((EUID == 0)) || { command -v sudo >/dev/null && sudo true; }; }

as_root() { if ((EUID == 0)); then "$@"; else sudo "$@"; fi; }

need_packages() {
    local package missing=()
    command -v dpkg-query >/dev/null || { echo "This is not Debian; assuming that it has: $*" >&2; return; }
    for package; do
        [[ $(dpkg-query --show --showformat='${db:Status-Status}' "$package" 2>/dev/null) == installed ]] ||
            missing+=("$package")
    done
    ((${#missing[@]})) || return 0
    can_be_root || die "packages are missing. As root, run: apt-get install ${missing[*]}"
    echo "Installing ${missing[*]}"
    # One unreachable source fails the update, yet the others may hold all that is needed.
    as_root apt-get update -qq || true
    as_root env DEBIAN_FRONTEND=noninteractive \
        apt-get install -qq -o Dpkg::Use-Pty=0 -o DPkg::Lock::Timeout=300 --no-install-recommends "${missing[@]}"
}

# pip builds inside the folder it is given: a checkout may be read-only, or hold an old build/.
copy_checkout() {
    mkdir -p "$2"
    tar -cC "$1" --exclude='./.*' --exclude=./build --exclude=./dist --exclude='*.egg-info' --exclude=__pycache__ . |
        tar -xC "$2" --no-same-owner
    chmod -R u+w,a+rX "$2"
}
