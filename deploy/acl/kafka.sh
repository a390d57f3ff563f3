#!/usr/bin/env bash
# Grants a Kafka principal the least that one role needs.
set -euo pipefail

usage() {
	cat >&2 <<'USAGE'
usage: kafka.sh ROLE PRINCIPAL --bootstrap-server HOST:PORT [--command-config FILE]

  worker     credence serve and credence status
  publisher  credence publish, or an EHR
  reader     credence tail, or a consumer of results
  officer    a consumer of cases
  operator   listing dead letters and sending them again
  admin      credence loads, erase and hold; whoever has it can erase any patient
  backup     credence export, import and trim; whoever has it can delete any input
  tokens     credence token; whoever has it can make a token for any role

PRINCIPAL is as Kafka has it, such as User:credence. CREDENCE_NAMESPACE is the
namespace (credence), and KAFKA_ACLS the path of Kafka's tool (kafka-acls.sh).
SOURCE_TOPICS lists the topics that the workers copy from, with spaces between.
USAGE
	exit 2
}

(($# > 2)) || usage
role=$1 principal=$2
shift 2
connection=("$@")
namespace=${CREDENCE_NAMESPACE:-credence}

inputs=(experiences ratings malpractice-reports sanctions confirmations aliases staff encounters relationships watches accesses fhir records audit-commands recommendation-requests)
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

allow_sources() {
	[[ ${SOURCE_TOPICS:-} ]] || return 0
	read -ra sources <<<"${SOURCE_TOPICS//$'\n'/ }"
	allow "$1" "${sources[@]/#/--topic=}"
	allow "$1" --group "$namespace.source." --resource-pattern-type prefixed
}

case $role in
worker)
	# A worker reads its results back, and its HTTP API publishes events and orders.
	allow_topics Read "${inputs[@]}" "${results[@]}" orders ledger reads erasures cases
	allow_topics Write "${inputs[@]}" "${results[@]}" orders ledger reads erasures cases dead-letters
	allow_topics DescribeConfigs "${inputs[@]}" "${results[@]}" orders cases dead-letters ledger reads erasures # for their retention and size limits
	allow Read --group "$namespace"
	allow_sources Read
	;;
publisher) allow_topics Write "${inputs[@]}" ;;
reader) allow_topics Read "${results[@]}" ;;
officer) allow_topics Read cases ;;
operator)
	allow_topics Read dead-letters
	allow_topics Write "${inputs[@]}"
	;;
admin)
	allow_topics Write orders reads # where each order is logged
	allow_topics Read erasures
	allow_topics Describe "${inputs[@]}" "${results[@]}" cases dead-letters # to see whether the workers are behind
	allow_sources Describe
	allow_topics DescribeConfigs "${results[@]}" cases dead-letters reads erasures # for the receipt of an erasure
	;;
backup)
	allow_topics Read ledger reads erasures
	allow_topics Write ledger reads erasures orders
	allow_topics Delete "${inputs[@]}" orders ledger reads
	allow_topics DescribeConfigs "${inputs[@]}" "${results[@]}" orders cases dead-letters ledger reads erasures
	allow_topics Describe "${results[@]}" cases dead-letters
	;;
tokens)
	allow_topics Read ledger
	allow_topics Write ledger
	allow_topics DescribeConfigs ledger # to see that it drops no entries
	;;
*) usage ;;
esac
