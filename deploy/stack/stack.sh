#!/usr/bin/env bash
# Runs real Apache Kafka and real Redis on loopback, without Docker.
set -euo pipefail
umask 077

usage() {
	cat <<'USAGE'
usage: stack.sh COMMAND

  up              start both servers and print the variables to export
  down            stop both; their data stays
  destroy         stop both and delete their data
  start SERVER    start kafka or redis, and wait until it is ready
  stop SERVER     stop it cleanly
  kill SERVER     stop it with SIGKILL
  restart SERVER  stop it and start it again
  jars            fetch Kafka's jars if need be, and print their folder

Needs Java 17 or later, Maven and redis-server. Variables:

  STACK_DIR              data, logs and pid files (.stack in the checkout)
  STACK_KAFKA_PORT       19092
  STACK_CONTROLLER_PORT  the Kafka port + 1
  STACK_REDIS_PORT       16379
  STACK_KAFKA_HEAP       1g
  STACK_KAFKA_CONFIG     lines added to server.properties; later ones win
  STACK_KAFKA_FORMAT     arguments added to "kafka-storage format"
  STACK_REDIS_CONFIG     lines added to redis.conf; later ones win
USAGE
}

here=$(cd "$(dirname "$0")" && pwd)
dir=${STACK_DIR:-${here%/deploy/stack}/.stack}
[[ $dir == /* ]] || dir=$PWD/$dir
kafka_port=${STACK_KAFKA_PORT:-19092}
controller_port=${STACK_CONTROLLER_PORT:-$((kafka_port + 1))}
redis_port=${STACK_REDIS_PORT:-16379}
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
	cache=${XDG_CACHE_HOME:-$HOME/.cache}/credence/kafka-$(cksum <"$here/pom.xml" | cut -d' ' -f1)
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

start_kafka() {
	local config=$dir/kafka/server.properties libs format
	need java "Java 17 or later"
	require_free "$kafka_port" STACK_KAFKA_PORT
	require_free "$controller_port" STACK_CONTROLLER_PORT
	libs=$(jars)
	cat >"$config" <<CONFIG
process.roles=broker,controller
node.id=1
controller.quorum.voters=1@127.0.0.1:$controller_port
controller.listener.names=CONTROLLER
listeners=PLAINTEXT://127.0.0.1:$kafka_port,CONTROLLER://127.0.0.1:$controller_port
log.dirs=$dir/kafka/data
log.retention.ms=-1
offsets.topic.replication.factor=1
offsets.topic.num.partitions=1
transaction.state.log.replication.factor=1
transaction.state.log.min.isr=1
transaction.state.log.num.partitions=1
group.initial.rebalance.delay.ms=0
group.min.session.timeout.ms=500
${STACK_KAFKA_CONFIG:-}
CONFIG
	if [[ ! -f $dir/kafka/data/meta.properties ]]; then
		read -ra format <<<"${STACK_KAFKA_FORMAT:-}"
		java -XX:TieredStopAtLevel=1 -cp "$libs/*" kafka.tools.StorageTool format --config "$config" \
			--cluster-id "$(head -c 16 /dev/urandom | base64 | tr '+/' 'AB' | tr -d '=')" \
			${format[@]+"${format[@]}"} >"$dir/kafka/log" 2>&1 || die "Kafka's folder was not formatted: see $dir/kafka/log"
	fi
	launch kafka "Kafka Server started" java "-Xmx${STACK_KAFKA_HEAP:-1g}" -XX:+UseSerialGC \
		-Dorg.slf4j.simpleLogger.showDateTime=true -cp "$libs/*" kafka.Kafka "$config"
}

start_redis() {
	local config=$dir/redis/redis.conf
	need redis-server Redis
	require_free "$redis_port" STACK_REDIS_PORT
	cat >"$config" <<CONFIG
bind 127.0.0.1
port $redis_port
dir "$dir/redis"
set-proc-title no
appendonly yes
auto-aof-rewrite-min-size 1gb
rdbcompression no
save ""
maxmemory-policy noeviction
${STACK_REDIS_CONFIG:-}
CONFIG
	launch redis "Ready to accept connections" redis-server "$config"
}

start() {
	running "$1" && return
	mkdir -p "$dir/$1"
	"start_$1"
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

case "$*" in
up)
	start redis
	start kafka
	echo "export CREDENCE_BROKERS=127.0.0.1:$kafka_port"
	echo "export CREDENCE_REDIS=redis://127.0.0.1:$redis_port"
	;;
down)
	halt kafka TERM
	halt redis TERM
	;;
destroy)
	for server in kafka redis; do
		halt $server KILL
		[[ ! -f $dir/$server/pid ]] || rm -rf "${dir:?}/$server"
	done
	;;
"start kafka" | "start redis") start "$2" ;;
"stop kafka" | "stop redis") halt "$2" TERM ;;
"kill kafka" | "kill redis") halt "$2" KILL ;;
"restart kafka" | "restart redis")
	halt "$2" TERM
	start "$2"
	;;
jars) jars ;;
help | -h | --help) usage ;;
*)
	usage >&2
	exit 2
	;;
esac
