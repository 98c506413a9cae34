#!/usr/bin/env bash
# Run a command with a temporary PostgreSQL on a Unix socket, and with Java for Spark and JPMML.
# Missing programs are installed from Debian's packages.
set -euo pipefail

run_as_root() { if [ "$(id -u)" = 0 ]; then "$@"; else sudo "$@"; fi; }
find_initdb() { command -v initdb || find /usr/lib/postgresql -name initdb 2>/dev/null | sort -V | tail -n 1; }

missing_packages=()
[ -n "$(find_initdb)" ] || missing_packages+=(postgresql)
command -v java > /dev/null || missing_packages+=(default-jre-headless)
if [ ${#missing_packages[@]} -gt 0 ]; then
    command -v apt-get > /dev/null || { echo "Install ${missing_packages[*]} first." >&2; exit 1; }
    run_as_root apt-get update -q
    run_as_root apt-get install -y -q "${missing_packages[@]}"
fi

bin_directory=$(dirname "$(realpath "$(find_initdb)")")
server_directory=$(mktemp -d)
# PostgreSQL refuses to run as root.
if [ "$(id -u)" = 0 ]; then chown nobody "$server_directory"; fi
run_as_server_user() (cd "$server_directory"; if [ "$(id -u)" = 0 ]; then runuser -u nobody -- "$@"; else "$@"; fi > /dev/null)

run_as_server_user "$bin_directory/initdb" --pgdata data --username treecli --auth trust --encoding UTF8 --no-locale
trap 'run_as_server_user "$bin_directory/pg_ctl" --pgdata data --mode immediate stop; rm -rf "$server_directory"' EXIT
run_as_server_user "$bin_directory/pg_ctl" --pgdata data --log log --options "-k $server_directory -c listen_addresses=''" start
for encoding in utf8 win1252 latin1; do
    run_as_server_user "$bin_directory/createdb" --host "$server_directory" --username treecli \
        --template template0 --encoding "$encoding" "$encoding"
done

TREECLI_TEST_POSTGRES="host=$server_directory user=treecli" SPARK_LOCAL_IP=127.0.0.1 "$@"
