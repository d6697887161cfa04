#!/bin/bash
# The stand-in Redis image's entry point. Flags or a config file mean the server, which does not run
# as root and owns its working folder.
set -euo pipefail

case $1 in
  -* | *.conf) set -- redis-server "$@" ;;
esac
if [[ $1 == redis-server && $EUID == 0 ]]; then
  chown -R 999:999 .
  exec setpriv --reuid=999 --regid=999 --clear-groups "$@"
fi
exec "$@"
