#!/usr/bin/env bash
# Grants a Kafka principal the least that one role needs.
set -euo pipefail

usage() {
	cat >&2 <<'USAGE'
usage: kafka.sh ROLE PRINCIPAL --bootstrap-server HOST:PORT [--command-config FILE]

  worker     credence serve and credence status
  api        in addition to worker, for the HTTP API and the dashboard
  publisher  credence publish, or an EHR
  reader     credence tail, or a consumer of results
  operator   listing dead letters and sending them again

PRINCIPAL is as Kafka has it, such as User:credence. CREDENCE_NAMESPACE is the
namespace (credence), and KAFKA_ACLS the path of Kafka's tool (kafka-acls.sh).
USAGE
	exit 2
}

(($# > 2)) || usage
role=$1 principal=$2
shift 2
connection=("$@")
namespace=${CREDENCE_NAMESPACE:-credence}

inputs=(experiences ratings malpractice-reports aliases accesses fhir records audit-commands recommendation-requests)
results=(reliability reputation audit-results recommendations)

# allow OPERATION RESOURCE-FLAGS... Kafka lets whoever may read or write describe too.
allow() {
	"${KAFKA_ACLS:-kafka-acls.sh}" "${connection[@]}" --add --allow-principal "$principal" --operation "$@"
}

allow_topics() {
	local operation=$1
	shift
	allow "$operation" "${@/#/--topic=$namespace.}"
}

case $role in
worker)
	# A worker reads two result topics back, to know what has been said.
	allow_topics Read "${inputs[@]}" reliability reputation
	allow_topics Write "${results[@]}" dead-letters
	allow_topics DescribeConfigs "${results[@]}" dead-letters # for their size limits
	allow Read --group "$namespace"
	;;
api)
	allow_topics Read "${results[@]}" ledger
	allow_topics Write "${inputs[@]}" ledger
	;;
publisher) allow_topics Write "${inputs[@]}" ;;
reader) allow_topics Read "${results[@]}" ;;
operator)
	allow_topics Read dead-letters
	allow_topics Write "${inputs[@]}"
	;;
*) usage ;;
esac
