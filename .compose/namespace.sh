#!/bin/sh
# Creates a namespace with offstage's search attributes. Safe to run again.
# The temporal command reads the connection from the TEMPORAL_* variables.
set -eu
export TEMPORAL_NAMESPACE="${TEMPORAL_NAMESPACE:-default}"

# A server that has just started, or just learnt something, needs a few seconds.
patiently() {
	for _ in $(seq 60); do
		"$@" >/dev/null 2>&1 && return
		sleep 1
	done
	"$@"
}

namespace() {
	temporal operator namespace describe --namespace "$TEMPORAL_NAMESPACE" ||
		temporal operator namespace create --namespace "$TEMPORAL_NAMESPACE" --retention 720h
}

patiently namespace
for name in OffstagePlaybook OffstageOutcome OffstageFailedTool OffstagePlaybookVersion OffstageCheckpoint OffstageCaller; do
	patiently temporal operator search-attribute create --name "$name" --type Keyword
	patiently temporal workflow count --query "$name = 'probe'"
done
echo "namespace $TEMPORAL_NAMESPACE is ready"
