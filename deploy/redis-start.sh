#!/bin/sh
# Starts one pod's Redis (`server`) or its Sentinel (`sentinel`), in the pod's own data folder.
# Each rewrites its file there at a failover, and so keeps its role through a restart.
set -eu

# Sentinel does nothing else while it looks up a name, so it is given none. Each pod has a Service
# whose address outlives the pod.
address() {
    until found=$(getent hosts "$1-stable"); do
        echo "Waiting for the name $1-stable." >&2
        sleep 1
    done
    echo "${found%% *}"
}
addresses="$(address redis-0) $(address redis-1) $(address redis-2)"
own=$(address "$POD_NAME")

# Gives a file today's addresses, for a Service that is made anew gets another. Its first line has
# those that it was written with. A `user` line would bring an old password back.
update() {
    awk -v addresses="$addresses" '
        BEGIN {
            print "# pods", addresses
            split(addresses, now)
            for (n in now) new["redis-" (n - 1) ".redis"] = now[n]
        }
        /^# pods / { for (n in now) new[$(n + 2)] = now[n]; next }
        /^user |^sentinel (announce-ip|[a-z]+-hostnames) / { next }
        { for (i = 1; i <= NF; i++) if ($i in new) $i = new[$i]; print }
    ' "$1" >"$1.new"
    sync "$1.new"
    mv "$1.new" "$1"
}

if [ "$1" = server ]; then
    if [ ! -e role.conf ]; then
        { [ "$POD_NAME" = redis-0 ] || echo "replicaof redis-0.redis 6379"; } >role.conf
    fi
    update role.conf
    # A primary that is cut off from its replicas stops taking writes.
    exec redis-server ./role.conf --include "$(dirname "$0")/redis.conf" \
        --replica-announce-ip "$own" --min-replicas-to-write 1 \
        --requirepass "$REDISCLI_AUTH" --masterauth "$REDISCLI_AUTH"
fi

if [ ! -e sentinel.conf ]; then
    cat >sentinel.conf <<END
sentinel monitor unabridged redis-0.redis 6379 2
sentinel down-after-milliseconds unabridged 3000
sentinel failover-timeout unabridged 10000
END
fi
update sentinel.conf
echo "sentinel announce-ip $own" >>sentinel.conf
exec redis-server ./sentinel.conf --sentinel auth-pass unabridged "$REDISCLI_AUTH" \
    --requirepass "$REDISCLI_AUTH"
