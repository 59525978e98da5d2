#!/bin/sh
# Creates .venv with the first Python 3.12 or later that runs here, or with $PYTHON.

candidates() {
    if [ -n "$PYTHON" ]; then
        echo "$PYTHON"
        return
    fi
    printf '%s\n' python3.12 python3.13 python3 python3.14 python
    # pyenv's shims run only the selected version, so its versions are tried by their paths.
    versions="$(pyenv root 2>/dev/null || echo "${PYENV_ROOT:-$HOME/.pyenv}")/versions"
    printf '%s\n' "$versions"/3.*/bin/python3
}

suitable=$(candidates | while IFS= read -r python; do
    if "$python" -c 'import sys, ensurepip; sys.exit(sys.version_info < (3, 12))' 2>/dev/null; then
        echo "$python"
        break
    fi
done)

if [ -z "$suitable" ]; then
    cat >&2 <<MESSAGE
irt-rg needs Python 3.12 or later, with its venv module, and found none${PYTHON:+ at $PYTHON}.
Install one, then run make again:
  Debian, Ubuntu   sudo apt install python3.12 python3.12-venv   (or python3.13)
  macOS            brew install python@3.12
  pyenv            pyenv install 3.12
To use one that is installed elsewhere: make install PYTHON=/path/to/python3.12
MESSAGE
    exit 1
fi

echo "Creating .venv with $("$suitable" --version)"
exec "$suitable" -m venv --clear .venv
