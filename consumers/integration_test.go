//go:build integration

package consumers_test

import (
	"crypto/rand"
	"encoding/base64"
	"flag"
	"fmt"
	"testing"

	"github.com/credence-health/credence/consumers"
	"github.com/credence-health/credence/credencetest"
	"github.com/credence-health/credence/internal/stacktest"
	"github.com/credence-health/credence/schemas"
)

func TestMain(m *testing.M) { credencetest.Main(m) }

func realCluster(t *testing.T) *cluster {
	servers := credencetest.SharedServers(t)
	return newCluster(t, servers.Brokers, servers.Redis, credencetest.Namespace())
}

func TestScenariosOnRealServers(t *testing.T) {
	runScenarios(t, func(t *testing.T) driver { return realCluster(t).withWorker() })
}

func TestScenariosOnARedisCluster(t *testing.T) {
	brokers, url := credencetest.SharedServers(t).Brokers, stacktest.NewRedisNodes(t, 3, 0).URL()
	runScenarios(t, func(t *testing.T) driver { return newCluster(t, brokers, url, credencetest.Namespace()).withWorker() })
}

var kvrocksMiB = flag.Int64("kvrocks.mib", 4, "how large TestScenariosOnKvrocks makes the store")

// The stack holds Kvrocks' cache to 256 MiB, so -kvrocks.mib=2560 makes a store of ten times that.
func TestScenariosOnKvrocks(t *testing.T) {
	brokers, url := credencetest.SharedServers(t).Brokers, "redis://"+stacktest.NewKvrocks(t).Addr()
	full := newCluster(t, brokers, url, credencetest.Namespace())
	stop := full.start(consumers.WorkerOptions{}, consumers.Settings{Now: today})

	// Random names do not compress below three quarters of their length.
	const fields, nameBytes, batch = 16, 512, 2000
	records := int(*kvrocksMiB << 20 / (fields * nameBytes * 3 / 4))
	for first := 0; first < records; first += batch {
		var events []schemas.Event
		for n := first; n < min(first+batch, records); n++ {
			r := &schemas.Record{ID: fmt.Sprint(n), Patient: fmt.Sprint("p", n/4), Practitioner: "tony"}
			for range fields {
				name := make([]byte, nameBytes*3/4)
				rand.Read(name)
				r.Fields = append(r.Fields, schemas.Field{Name: base64.StdEncoding.EncodeToString(name)})
			}
			events = append(events, r)
		}
		if full.publish(events); first%(5*batch) == 0 {
			full.wait()
		}
	}
	if stored := full.wait().Totals.Records; stored != records {
		t.Fatalf("the store has %d records of %d", stored, records)
	}
	check(t, stop())
	runScenarios(t, func(t *testing.T) driver { return newCluster(t, brokers, url, credencetest.Namespace()).withWorker() })
}

func TestRepeatsOnRealServers(t *testing.T) { testRepeats(t, realCluster(t)) }

func TestWorkerOnRealServers(t *testing.T) { runWorkerTests(t, realCluster) }
