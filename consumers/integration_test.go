//go:build integration

package consumers_test

import (
	"testing"

	"github.com/credence-health/credence/credencetest"
)

func TestMain(m *testing.M) { credencetest.Main(m) }

func realCluster(t *testing.T) *cluster {
	servers := credencetest.SharedServers(t)
	return newCluster(t, servers.Brokers, servers.Redis, credencetest.Namespace())
}

func TestScenariosOnRealServers(t *testing.T) {
	runScenarios(t, func(t *testing.T) driver { return realCluster(t).withWorker() })
}

func TestRepeatsOnRealServers(t *testing.T) { testRepeats(t, realCluster(t)) }

func TestWorkerOnRealServers(t *testing.T) { runWorkerTests(t, realCluster) }
