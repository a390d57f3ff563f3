package stacktest

import (
	"fmt"
	"strings"
	"testing"
)

// Nodes are the servers of a Redis Cluster. At first, the masters come before the replicas.
type Nodes []*Server

// NewRedisNodes starts a cluster of three or more masters with equal shares of the
// slots, so many replicas of each, and further lines of redis.conf.
func NewRedisNodes(t *testing.T, masters, replicas int, settings ...string) (nodes Nodes) {
	t.Helper()
	count := masters * (1 + replicas)
	ports := freePorts(t, 2*count)
	all := newServer(t, "redis", "",
		"STACK_REDIS_PORT="+strings.Join(ports[:count], " "), "STACK_REDIS_BUS_PORT="+strings.Join(ports[count:], " "),
		fmt.Sprint("STACK_REDIS_REPLICAS=", replicas), "STACK_REDIS_CONFIG="+strings.Join(settings, "\n"))
	for i, port := range ports[:count] {
		node := *all
		node.Port, node.name = port, fmt.Sprint("redis-", i+1)
		nodes = append(nodes, &node)
	}
	return nodes
}

// URL is the cluster's --redis.
func (nodes Nodes) URL() string {
	var others []string
	for _, node := range nodes[1:] {
		others = append(others, "addr="+node.Addr())
	}
	return "redis+cluster://" + nodes[0].Addr() + "?" + strings.Join(others, "&")
}
