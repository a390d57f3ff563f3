//go:build integration

package consumers_test

import (
	"testing"

	"github.com/credence-health/credence/credencetest"
	"github.com/credence-health/credence/internal/stacktest"
)

func TestMain(m *testing.M) { credencetest.Main(m) }

func realCluster(t *testing.T) *cluster {
	servers := credencetest.SharedServers(t)
	return newCluster(t, servers.Brokers, servers.Redis, credencetest.Namespace())
}

func TestScenariosOnRealServers(t *testing.T) {
	runScenarios(t, func(t *testing.T) driver { return realCluster(t).withWorker() })
}

func TestScenariosOnScaledStores(t *testing.T) {
	for name, start := range map[string]func(*testing.T) string{
		"Redis Cluster": func(t *testing.T) string { return stacktest.NewRedisNodes(t, 3, 0).URL() },
		"Kvrocks":       func(t *testing.T) string { return "redis://" + stacktest.NewKvrocks(t).Addr() },
	} {
		t.Run(name, func(t *testing.T) {
			brokers, url := credencetest.SharedServers(t).Brokers, start(t)
			runScenarios(t, func(t *testing.T) driver { return newCluster(t, brokers, url, credencetest.Namespace()).withWorker() })
		})
	}
}

func TestRepeatsOnRealServers(t *testing.T) { testRepeats(t, realCluster(t)) }

func TestWorkerOnRealServers(t *testing.T) { runWorkerTests(t, realCluster) }
