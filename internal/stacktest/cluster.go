package stacktest

import (
	"fmt"
	"strings"
	"testing"
)

// A Cluster is several Kafka brokers. Their controller is a process of its own,
// so it elects leaders however many brokers are down.
type Cluster struct {
	// Brokers[i] has the node id i+1.
	Brokers    []*Server
	Controller *Server
}

// NewCluster starts two or more brokers, each with further lines of server.properties.
func NewCluster(t *testing.T, brokers int, settings ...string) Cluster {
	t.Helper()
	ports := freePorts(t, brokers+1)
	controller := NewKafka(t, strings.Join(ports[1:], " "), ports[0], settings...)
	controller.Port, controller.name = ports[0], "controller"
	c := Cluster{Controller: controller}
	for id := 1; id <= brokers; id++ {
		broker := *controller
		broker.Port, broker.name = ports[id], fmt.Sprint("kafka-", id)
		c.Brokers = append(c.Brokers, &broker)
	}
	return c
}

// Addrs lists the brokers' HOST:PORT.
func (c Cluster) Addrs() (addrs []string) {
	for _, broker := range c.Brokers {
		addrs = append(addrs, broker.Addr())
	}
	return addrs
}

// Broker returns the broker with a node id, such as a partition's leader.
func (c Cluster) Broker(id int32) *Server { return c.Brokers[id-1] }
