# Sourced by ./run: makes sure that .venv and the system libraries are there.

# install_system_packages PACKAGE...: those that are missing, on Debian and its relatives.
install_system_packages() {
    command -v dpkg-query >/dev/null || return 0
    local package missing=() sudo=()
    for package in "$@"; do
        dpkg-query -W -f '${db:Status-Status}\n' "$package" 2>/dev/null | grep -qx installed || missing+=("$package")
    done
    ((${#missing[@]})) || return 0
    echo "Installing system packages: ${missing[*]}" >&2
    ((EUID == 0)) || sudo=(sudo)
    "${sudo[@]}" apt-get update -qq >&2
    "${sudo[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "${missing[@]}" >&2
}

# install_project ROOT EXTRAS: again only when pyproject.toml has changed.
install_project() {
    local stamp="$1/.venv/installed$2"
    cmp -s "$1/pyproject.toml" "$stamp" && return 0
    python3 -c 'import ensurepip' 2>/dev/null || install_system_packages python3-venv
    [[ -x $1/.venv/bin/pip ]] || python3 -m venv "$1/.venv"
    echo "Installing velostudio into .venv" >&2
    "$1/.venv/bin/pip" install --quiet --editable "$1$2" >&2
    cp "$1/pyproject.toml" "$stamp"
}

QT_LIBRARIES=(
    libgl1-mesa-dri libglx-mesa0 libgl1 libegl1 libxcb-cursor0 libxkbcommon-x11-0 libxcb-icccm4 libxcb-keysyms1
    libxcb-shape0 libxcb-xinerama0 libxcb-image0 libxcb-render-util0 libdbus-1-3 libfontconfig1 fonts-dejavu-core
)
