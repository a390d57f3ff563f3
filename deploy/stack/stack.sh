#!/usr/bin/env bash
# Runs real Apache Kafka and real Redis or Kvrocks on loopback, without Docker.
set -euo pipefail
umask 077

usage() {
	cat <<'USAGE'
usage: stack.sh COMMAND

  up              start all servers and print the variables to export
  down            stop all; their data stays
  destroy         stop all and delete their data
  start SERVER    start kafka or redis, and wait until it is ready
  stop SERVER     stop it cleanly
  kill SERVER     stop it with SIGKILL
  restart SERVER  stop it and start it again
  jars            fetch Kafka's jars if need be, and print their folder
  kvrocks         fetch Kvrocks if need be, and print its path

With several brokers, SERVER may also be kafka-1, kafka-2... or controller, which
is then a process of its own and outlives any broker; kafka means all of them.
Likewise redis-1, redis-2... are the nodes of a Redis Cluster, and redis means them
all, or kvrocks.
Each server has a folder in STACK_DIR, where a broker's partitions are under data.

Needs Java 17 or later, Maven and redis-server; for Kvrocks, kvrocks or micromamba,
which fetches it from conda-forge. Variables:

  STACK_DIR              data, logs and pid files (.stack in the checkout)
  STACK_KAFKA_PORT       19092; "19092 19094 19095" makes three brokers
  STACK_CONTROLLER_PORT  the first Kafka port + 1
  STACK_REDIS_PORT       16379; "16379 16380 16381" makes a Redis Cluster
  STACK_REDIS_BUS_PORT   where the nodes talk to each other: each one's port + 10000
  STACK_REDIS_REPLICAS   0; how many replicas each master has, among those ports
  STACK_REDIS_SERVER     redis, or kvrocks for one server that keeps its data on disk
  STACK_KAFKA_HEAP       1g, or 384m each for several brokers
  STACK_KAFKA_CONFIG     lines added to server.properties; later ones win
  STACK_KAFKA_FORMAT     arguments added to "kafka-storage format"
  STACK_KAFKA_PLUGINS    a class path added to Kafka's, as for a policy
  STACK_REDIS_CONFIG     lines added to redis.conf or kvrocks.conf; later ones win
USAGE
}

here=$(cd "$(dirname "$0")" && pwd)
dir=${STACK_DIR:-${here%/deploy/stack}/.stack}
[[ $dir == /* ]] || dir=$PWD/$dir
read -ra kafka_ports <<<"${STACK_KAFKA_PORT:-19092}"
brokers=${#kafka_ports[@]}
controller_port=${STACK_CONTROLLER_PORT:-$((kafka_ports[0] + 1))}
read -ra redis_ports <<<"${STACK_REDIS_PORT:-16379}"
read -ra bus_ports <<<"${STACK_REDIS_BUS_PORT:-}"
nodes=${#redis_ports[@]}
cache_home=${XDG_CACHE_HOME:-$HOME/.cache}/credence
kvrocks_version=2.14.0
patience=1200 # tenths of a second

die() {
	echo "stack: $*" >&2
	exit 1
}

need() {
	command -v "$1" >/dev/null || die "$1 is missing: install $2"
}

# The cache is named after the list of jars, so a new version gets a new folder.
jars() {
	local cache partial
	cache=$cache_home/kafka-$(cksum <"$here/pom.xml" | cut -d' ' -f1)
	if [[ ! -d $cache/libs ]]; then
		need mvn Maven
		echo "stack: fetching Kafka into $cache" >&2
		mkdir -p "$cache"
		partial=$(mktemp -d "$cache/partial.XXXXXX")
		mvn -B -q -f "$here/pom.xml" -DincludeScope=runtime -DoutputDirectory="$partial/libs" \
			org.apache.maven.plugins:maven-dependency-plugin:3.8.1:copy-dependencies >&2 ||
			die "Maven could not fetch Kafka"
		[[ -d $cache/libs ]] || mv "$partial/libs" "$cache/"
		rm -rf "$partial"
	fi
	echo "$cache/libs"
}

# A pid file can outlive its process, so the command line must name our folder.
running() {
	[[ -f $dir/$1/pid && $(ps -ww -o args= -p "$(<"$dir/$1/pid")") == *"$dir/$1/"* ]]
}

require_free() {
	if (: <>"/dev/tcp/127.0.0.1/$1") 2>/dev/null; then
		die "port $1 is taken: choose another with $2"
	fi
}

# launch SERVER READY COMMAND... runs a server until its log says READY.
launch() {
	local server=$1 ready=$2 log=$dir/$1/log pid i
	shift 2
	: >"$log"
	set -m # a process group of its own, out of reach of the terminal's Ctrl-C
	nohup "$@" </dev/null >>"$log" 2>&1 &
	pid=$!
	set +m
	echo "$pid" >"$dir/$server/pid"
	for ((i = 0; i < patience; i++)); do
		grep -q "$ready" "$log" && return
		kill -0 "$pid" 2>/dev/null || break
		sleep 0.1
	done
	halt "$server" KILL
	tail -n 20 "$log" >&2
	die "$server did not start: see $log"
}

# kafka_servers names the processes that make up Kafka, the controller last.
kafka_servers() {
	if ((brokers == 1)); then
		echo kafka
	else
		echo "$(seq -s ' ' -f 'kafka-%g' "$brokers") controller"
	fi
}

# start_kafka SERVER starts a broker, the controller, or one process that is both.
start_kafka() {
	local server=$1 config=$dir/$1/server.properties classes format
	local id=1 voter=1 roles=broker,controller listeners=() replicas=$((brokers < 3 ? brokers : 3))
	local jvm=("-Xmx${STACK_KAFKA_HEAP:-1g}")
	case $server in
	controller) id=0 roles=controller ;;
	kafka-*) id=${server#kafka-} roles=broker ;;
	esac
	if ((brokers > 1)); then
		voter=0 jvm=("-Xmx${STACK_KAFKA_HEAP:-384m}" -XX:TieredStopAtLevel=1)
	fi
	if [[ $roles == *broker* ]]; then
		require_free "${kafka_ports[id - 1]}" STACK_KAFKA_PORT
		listeners+=("PLAINTEXT://127.0.0.1:${kafka_ports[id - 1]}")
	fi
	if [[ $roles == *controller* ]]; then
		require_free "$controller_port" STACK_CONTROLLER_PORT
		listeners+=("CONTROLLER://127.0.0.1:$controller_port")
	fi
	need java "Java 17 or later"
	classes="$(jars)/*${STACK_KAFKA_PLUGINS:+:$STACK_KAFKA_PLUGINS}"
	cat >"$config" <<CONFIG
process.roles=$roles
node.id=$id
controller.quorum.voters=$voter@127.0.0.1:$controller_port
controller.listener.names=CONTROLLER
listeners=$(commas "${listeners[@]}")
log.dirs=$dir/$server/data
log.retention.ms=-1
log.cleaner.dedupe.buffer.size=16777216
offsets.topic.replication.factor=$replicas
offsets.topic.num.partitions=1
transaction.state.log.replication.factor=$replicas
transaction.state.log.min.isr=1
transaction.state.log.num.partitions=1
group.initial.rebalance.delay.ms=0
group.min.session.timeout.ms=500
${STACK_KAFKA_CONFIG:-}
CONFIG
	if [[ ! -f $dir/$server/data/meta.properties ]]; then
		read -ra format <<<"${STACK_KAFKA_FORMAT:-}"
		java -XX:TieredStopAtLevel=1 -cp "$classes" kafka.tools.StorageTool format --config "$config" \
			--cluster-id "$(<"$dir/cluster-id")" ${format[@]+"${format[@]}"} >"$dir/$server/log" 2>&1 ||
			die "Kafka's folder was not formatted: see $dir/$server/log"
	fi
	launch "$server" "Kafka Server started" java "${jvm[@]}" -XX:+UseSerialGC \
		-Dorg.slf4j.simpleLogger.showDateTime=true -cp "$classes" kafka.Kafka "$config"
}

commas() {
	local IFS=,
	echo "$*"
}

# redis_servers names the processes that make up the store.
redis_servers() {
	case ${STACK_REDIS_SERVER:-redis}:$nodes in
	redis:1) echo redis ;;
	redis:*) seq -s ' ' -f 'redis-%g' "$nodes" ;;
	kvrocks:1) echo kvrocks ;;
	*) die "STACK_REDIS_SERVER must be redis, or kvrocks with one port" ;;
	esac
}

# start_redis SERVER starts the one server, or a node of the cluster.
start_redis() {
	local server=$1 config=$dir/$1/redis.conf i=0 port bus cluster=
	[[ $server == redis ]] || i=$((${server#redis-} - 1))
	port=${redis_ports[i]}
	need redis-server Redis
	require_free "$port" STACK_REDIS_PORT
	if ((nodes > 1)); then
		bus=${bus_ports[i]:-$((port + 10000))}
		require_free "$bus" STACK_REDIS_BUS_PORT
		cluster="cluster-enabled yes
cluster-port $bus
cluster-announce-ip 127.0.0.1
cluster-node-timeout 5000
repl-diskless-sync-delay 0"
	fi
	cat >"$config" <<CONFIG
bind 127.0.0.1
port $port
dir "$dir/$server"
set-proc-title no
appendonly yes
auto-aof-rewrite-min-size 1gb
rdbcompression no
save ""
maxmemory-policy noeviction
$cluster
${STACK_REDIS_CONFIG:-}
CONFIG
	launch "$server" "Ready to accept connections" redis-server "$config"
}

# node_says PORT PATTERN COMMAND... reports whether a node's reply has a line that matches.
node_says() {
	[[ $(redis-cli -h 127.0.0.1 -p "$1" "${@:3}" | tr -d '\r') =~ (^|$'\n')($2)($|$'\n') ]]
}

# form_cluster deals out the slots at the first start. It returns once every node
# serves, and every replica has its copy and so could take over.
form_cluster() {
	local log=$dir/redis-1/create.log port i=0
	if node_says "${redis_ports[0]}" cluster_known_nodes:1 cluster info; then
		redis-cli --cluster create "${redis_ports[@]/#/127.0.0.1:}" \
			--cluster-replicas "${STACK_REDIS_REPLICAS:-0}" --cluster-yes >"$log" 2>&1 ||
			die "the Redis Cluster was not formed: see $log"
	fi
	node_says "${redis_ports[0]}" "cluster_known_nodes:$nodes" cluster info ||
		die "$dir holds a Redis Cluster of another size: run stack.sh destroy, or set STACK_DIR"
	for port in "${redis_ports[@]}"; do
		until node_says "$port" cluster_state:ok cluster info &&
			node_says "$port" 'role:master|master_link_status:up' info replication; do
			((++i < patience)) || die "the Redis node on port $port does not serve: see the logs in $dir"
			sleep 0.1
		done
	done
}

# kvrocks_program prints the path of Kvrocks, which Debian has no package of.
kvrocks_program() {
	local cache=$cache_home/kvrocks-$kvrocks_version
	command -v kvrocks && return
	if [[ ! -f $cache/complete ]]; then
		need micromamba "Kvrocks, or micromamba to fetch it"
		echo "stack: fetching Kvrocks into $cache" >&2
		rm -rf "$cache"
		micromamba create -q -y -p "$cache" -c conda-forge "kvrocks=$kvrocks_version" >&2 ||
			die "micromamba could not fetch Kvrocks"
		: >"$cache/complete"
	fi
	echo "$cache/bin/kvrocks"
}

start_kvrocks() {
	local config=$dir/kvrocks/kvrocks.conf program
	require_free "${redis_ports[0]}" STACK_REDIS_PORT
	program=$(kvrocks_program)
	cat >"$config" <<CONFIG
bind 127.0.0.1
port ${redis_ports[0]}
dir "$dir/kvrocks"
log-dir stdout
rocksdb.block_cache_size 256
${STACK_REDIS_CONFIG:-}
CONFIG
	launch kvrocks "Ready to accept connections" "$program" -c "$config"
}

# start SERVER... starts them side by side, since a broker waits for its controller.
start() {
	local server job jobs=() failed=0
	[[ $* != *kafka* && $* != *controller* ]] || jars >/dev/null # once, and not in each job
	mkdir -p "$dir"
	[[ -f $dir/cluster-id ]] || head -c 16 /dev/urandom | base64 | tr '+/' 'AB' | tr -d '=' >"$dir/cluster-id"
	for server; do
		running "$server" && continue
		mkdir -p "$dir/$server"
		case $server in
		redis*) start_redis "$server" & ;;
		kvrocks) start_kvrocks & ;;
		*) start_kafka "$server" & ;;
		esac
		jobs+=($!)
	done
	for job in ${jobs[@]+"${jobs[@]}"}; do
		wait "$job" || failed=1
	done
	((failed == 0)) || return 1
	if ((nodes > 1)) && [[ " $* " == *" ${redis[*]} "* ]]; then
		form_cluster
	fi
}

# A process shows as a zombie once its first thread has ended, but holds its
# ports until the last one has.
gone() {
	local threads=("/proc/$1/task/"*)
	[[ $(ps -o stat= -p "$1") =~ ^\ *(Z|$) ]] && ((${#threads[@]} == 1))
}

# halt SERVER SIGNAL returns once the server has gone.
halt() {
	local pid i
	running "$1" || return 0
	pid=$(<"$dir/$1/pid")
	kill "-$2" "$pid"
	for ((i = 0; i < patience; i++)); do
		gone "$pid" && return
		sleep 0.1
	done
	die "$1 is still running: try stack.sh kill $1"
}

# halt_all SIGNAL SERVER...
halt_all() {
	local server
	for server in "${@:2}"; do
		halt "$server" "$1"
	done
}

# started names the servers that have ever run in the folder, whatever the variables
# say now. Brokers come before their controller, which they need to stop cleanly.
started() {
	local pid
	for pid in "$dir"/{kafka*,controller,redis*,kvrocks}/pid; do
		[[ ! -f $pid ]] || basename "${pid%/pid}"
	done
}

read -ra kafka <<<"$(kafka_servers)"
store=$(redis_servers)
read -ra redis <<<"$store"
if (($# == 2)); then
	case $2 in
	kafka) servers=("${kafka[@]}") ;;
	redis) servers=("${redis[@]}") ;;
	*) servers=("$2") ;;
	esac
	[[ " redis kafka ${redis[*]} ${kafka[*]} " == *" $2 "* ]] || die "no server $2: there are ${redis[*]} ${kafka[*]}"
fi

case "$#:${1:-}" in
1:up)
	start "${redis[@]}" "${kafka[@]}"
	echo "export CREDENCE_BROKERS=$(commas "${kafka_ports[@]/#/127.0.0.1:}")"
	if ((nodes == 1)); then
		echo "export CREDENCE_REDIS=redis://127.0.0.1:${redis_ports[0]}"
	else
		others=$(printf '&addr=127.0.0.1:%s' "${redis_ports[@]:1}")
		echo "export CREDENCE_REDIS='redis+cluster://127.0.0.1:${redis_ports[0]}?${others#&}'"
	fi
	;;
1:down)
	for server in $(started); do
		halt "$server" TERM
	done
	;;
1:destroy)
	for server in $(started); do
		halt "$server" KILL
		rm -rf "${dir:?}/$server"
	done
	rm -f "$dir/cluster-id"
	;;
2:start) start "${servers[@]}" ;;
2:stop) halt_all TERM "${servers[@]}" ;;
2:kill) halt_all KILL "${servers[@]}" ;;
2:restart)
	halt_all TERM "${servers[@]}"
	start "${servers[@]}"
	;;
1:jars) jars ;;
1:kvrocks) kvrocks_program ;;
1:help | 1:-h | 1:--help) usage ;;
*)
	usage >&2
	exit 2
	;;
esac
