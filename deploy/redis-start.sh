#!/bin/sh
# Starts one pod's Redis (`server`) or its Sentinel (`sentinel`), in the pod's own data folder.
# Each rewrites its file there at a failover, and so keeps its role through a restart.
set -eu
own=$POD_NAME.redis
first=redis-0.redis

if [ "$1" = server ]; then
    if [ ! -e role.conf ]; then
        { [ "$own" = $first ] || echo "replicaof $first 6379"; } >role.conf
    fi
    sed -i '/^user /d' role.conf # it would bring an old password back
    # A primary that is cut off from its replicas stops taking writes.
    exec redis-server ./role.conf --include "$(dirname "$0")/redis.conf" \
        --replica-announce-ip "$own" --min-replicas-to-write 1 \
        --requirepass "$REDISCLI_AUTH" --masterauth "$REDISCLI_AUTH"
fi

if [ ! -e sentinel.conf ]; then
    cat >sentinel.conf <<END
sentinel resolve-hostnames yes
sentinel announce-hostnames yes
sentinel announce-ip $own
sentinel monitor unabridged $first 6379 2
sentinel down-after-milliseconds unabridged 3000
sentinel failover-timeout unabridged 10000
END
fi
sed -i '/^user /d' sentinel.conf
exec redis-server ./sentinel.conf --sentinel auth-pass unabridged "$REDISCLI_AUTH" \
    --requirepass "$REDISCLI_AUTH"
