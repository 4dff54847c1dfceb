#!/bin/sh
# find_python.sh 3.14: prints each interpreter of that version, one a line, and fails if there is none.
# Each is run, as a pyenv shim is on the PATH even where it does not work.
version=$1 status=1
IFS=:
set -- "${PYTHON:-}"
for folder in $PATH; do
    set -- "$@" "$folder/python$version"
done
for python in "$@" python3 "${PYENV_ROOT:-$HOME/.pyenv}/versions/$version"*/bin/python; do
    case $("$python" -V 2>/dev/null) in
    "Python $version."*) echo "$python" && status=0 ;;
    esac
done
exit $status
