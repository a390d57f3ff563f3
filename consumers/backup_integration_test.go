//go:build integration

package consumers_test

import (
	"testing"

	"github.com/credence-health/credence/credencetest"
	"github.com/credence-health/credence/internal/stacktest"
)

func TestBackupsOnRealServers(t *testing.T) {
	t.Parallel()
	onRedis := func(t *testing.T) *clusterSite { return &clusterSite{cluster: realCluster(t)} }
	on := func(t *testing.T, url string) *clusterSite {
		return &clusterSite{cluster: newCluster(t, credencetest.SharedServers(t).Brokers, url, credencetest.Namespace())}
	}
	for name, test := range map[string]func(*testing.T){
		"no trace":      func(t *testing.T) { testNoTrace(t, onRedis(t)) },
		"flushed Redis": func(t *testing.T) { testFlushedRedis(t, onRedis(t)) },
		"from a Redis Cluster to Kvrocks": func(t *testing.T) {
			testRoundTrip(t, on(t, stacktest.NewRedisNodes(t, 3, 0).URL()), on(t, "redis://"+stacktest.NewKvrocks(t).Addr()))
		},
	} {
		t.Run(name, func(t *testing.T) { t.Parallel(); test(t) })
	}
}
