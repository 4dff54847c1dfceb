#!/bin/sh
# set_up.sh [EXTRAS]: brings .venv up to date for the Makefile. It may be cut off at any point.
set -eu
extras=${1:-} version=$(cat .python-version) python=.venv/bin/python
whole=.venv/.whole # holds the checkout's path, and is absent while .venv is being changed
pins=$(cat pyproject.toml constraints.txt | cksum)

stop() {
    printf '%s\n' "$@" >&2
    exit 1
}

holds() { [ "$(cat "$1" 2>/dev/null)" = "$2" ]; }

is_sound() {
    holds $whole "$(pwd -P)" && $python -V 2>/dev/null | grep -qF "Python $version."
}

make_venv() {
    found=$(scripts/find_python.sh "$version") || true
    while read -r candidate; do
        [ -n "$candidate" ] && "$candidate" -m venv --clear .venv >/dev/null && return
    done <<END
$found
END
    if command -v uv >/dev/null; then
        rm -rf .venv
        uv venv --seed --python "$version" .venv && return
    fi
    [ -z "$found" ] || stop "Python $version is here, but could not make .venv. On Debian or Ubuntu:" \
        "    sudo apt install python$version-venv"
    stop "swarmtag needs Python $version, as ONNX Runtime has no build for a later one. Get it with:" \
        "    pipx install uv && uv python install $version" \
        "or with pyenv or your system's packages. Then run make again."
}

install() { $python -m pip install --quiet --constraint constraints.txt "$@"; }

# On Linux, torch's usual build brings gigabytes of CUDA. uv knows where the others are.
install_torch() {
    install uv &&
        UV_HTTP_RETRIES=0 UV_HTTP_CONNECT_TIMEOUT=5 $python -m uv pip install --quiet --no-deps \
            --python $python --constraint constraints.txt --torch-backend "${TORCH:-cpu}" torch 2>/dev/null ||
        echo "torch's ${TORCH:-cpu} build is out of reach, so its usual one is taken, with CUDA."
}

if ! is_sound; then
    echo "Making .venv with Python $version."
    rm -f $whole
    make_venv
elif holds ".venv/.installed$extras" "$pins"; then
    exit 0
fi

echo "Installing swarmtag${extras:+[$extras]}."
rm -f $whole
case $(uname),$extras in Linux*train*) install_torch ;; esac
status=0
install --editable ".${extras:+[$extras]}" || status=$?
[ $status -gt 128 ] || pwd -P >$whole # pip cleans up after itself unless it is killed
[ $status = 0 ] || stop "The installation failed. Run make again to go on with it."
echo "$pins" | tee .venv/.installed >".venv/.installed$extras"
