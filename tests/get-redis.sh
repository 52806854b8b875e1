#!/bin/sh
# Makes sure that redis-server is on PATH, if that can be done without asking for a password.
command -v redis-server >/dev/null && exit 0

if command -v apt-get >/dev/null; then
    [ "$(id -u)" = 0 ] && as_root= || as_root='sudo -n'
    $as_root apt-get update -qq && $as_root apt-get install -y -qq redis-server >/dev/null && exit 0
fi
command -v brew >/dev/null && brew install redis && exit 0
for conda in micromamba mamba conda; do
    command -v $conda >/dev/null &&
        $conda create -q -y -p .venv/redis --override-channels -c conda-forge redis-server && exit 0
done

cat >&2 <<'END'
redis-server could not be installed, so the tests that need Redis will be skipped.
To run them, install Redis 7 or later: `sudo apt-get install redis-server`, or `brew install redis`.
END
