#!/bin/bash
# The stand-in MySQL image's entry point. Flags mean the server, which does not run as root. On an
# empty volume a temporary server without TCP comes first, to set the password and make the database.
set -euo pipefail

readonly data=/var/lib/mysql socket=/var/run/mysqld/mysqld.sock

[[ $1 != -* ]] || set -- mysqld "$@"
[[ $1 == mysqld ]] || exec "$@"
if [[ $EUID == 0 ]]; then
  chown -R 999:999 "$data"
  exec setpriv --reuid=999 --regid=999 --clear-groups "$0" "$@"
fi

if [[ ! -d $data/mysql ]]; then
  : "${MYSQL_ROOT_PASSWORD:?is needed to initialise the database}"
  "$@" --initialize-insecure
  "$@" --skip-networking --socket="$socket" &
  temporary=$!
  until mysql --no-defaults -uroot --socket="$socket" -e 'SELECT 1' >/dev/null 2>&1; do
    kill -0 "$temporary"
    sleep 0.1
  done
  mysql --no-defaults -uroot --socket="$socket" -e "
    SET sql_log_bin = 0;
    CREATE USER root@'%' IDENTIFIED BY '$MYSQL_ROOT_PASSWORD';
    GRANT ALL ON *.* TO root@'%' WITH GRANT OPTION;
    ALTER USER root@localhost IDENTIFIED BY '$MYSQL_ROOT_PASSWORD';
    ${MYSQL_DATABASE:+CREATE DATABASE $MYSQL_DATABASE;}
    SHUTDOWN"
  wait "$temporary"
fi
exec "$@"
