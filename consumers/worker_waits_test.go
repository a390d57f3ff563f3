package consumers_test

import (
	"bytes"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/credence-health/credence/consumers"
	"github.com/credence-health/credence/consumers/monitor"
	"github.com/credence-health/credence/internal/stacktest"
)

// gauges returns a gauge's values by their labels' values, in the order of the labels' names.
func gauges(t *testing.T, registry *prometheus.Registry, name string) map[string]float64 {
	families, err := registry.Gather()
	check(t, err)
	values := map[string]float64{}
	for _, family := range families {
		for _, m := range family.GetMetric() {
			var labels []string
			for _, label := range m.GetLabel() {
				labels = append(labels, label.GetValue())
			}
			if family.GetName() == name {
				values[strings.Join(labels, " ")] = m.GetGauge().GetValue()
			}
		}
	}
	return values
}

func TestAnOpenTransactionIsNamedUntilItEnds(t *testing.T) {
	t.Parallel()
	c, registry := fakeCluster(t), prometheus.NewRegistry()
	var log bytes.Buffer
	stop := c.start(consumers.WorkerOptions{}, consumers.Settings{Now: today, Metrics: registry, Log: slog.New(slog.NewTextHandler(&log, nil))})
	c.sendRecords(c.producer(), "before", 2)
	c.wait()
	producer := c.producer(kgo.TransactionalID("ehr"), kgo.TransactionTimeout(10*time.Minute))
	check(t, producer.BeginTransaction())
	c.sendRecords(producer, "open", 1)

	pipeline, err := monitor.Workers(t.Context(), c.kafka, c.redis)
	check(t, err)
	defer pipeline.Close()
	awaitWaits := func(want int) (waits []consumers.Wait) {
		stacktest.Eventually(t, "show the waits", func() error {
			status, _, err := pipeline.Status(t.Context())
			if waits = status.Waits; len(waits) != want || len(gauges(t, registry, "credence_barrier_blocked_seconds")) != want {
				return errors.Join(err, fmt.Errorf("the status has %+v", waits))
			}
			return err
		})
		return waits
	}
	const command = "abort --topic test.records --partition 0 --start-offset 2"
	if wait := awaitWaits(1)[0]; !strings.HasSuffix(wait.String(), "for an open transaction on records/0, from offset 2") || !strings.Contains(wait.Remedy, command) {
		t.Errorf("got %#v", wait)
	}
	if got := gauges(t, registry, "credence_barrier_blocked_seconds"); got["open_transaction 0 records"] < 3 {
		t.Errorf("the gauge has %v", got)
	}
	check(t, producer.EndTransaction(t.Context(), kgo.TryAbort))
	awaitWaits(0)
	check(t, stop())
	if got := log.String(); strings.Count(got, "partition=test.records/0 offset=2") != 1 || !strings.Contains(got, command) {
		t.Errorf("the log says:\n%s", got)
	}
}

func TestEventsThatAreInNoResultShowInTheMetrics(t *testing.T) {
	t.Parallel()
	c, registry := fakeCluster(t), prometheus.NewRegistry()
	c.start(consumers.WorkerOptions{}, consumers.Settings{Now: today, Metrics: registry})
	send := func(topic string, values ...string) {
		for _, value := range values {
			c.send(&kgo.Record{Topic: c.topic(topic), Key: []byte("k"), Value: []byte(value)})
		}
	}
	send("ratings", rating, strings.Replace(rating, "12-01", "11-01", 1))
	send("fhir", `{"resourceType":"AuditEvent","id":"a","action":"R","recorded":"2026-12-01T10:00:00Z","type":{"code":"rest"},
		"agent":[{"requestor":true,"who":{"reference":"Practitioner/d"}}],"entity":[{"what":{"reference":"Observation/unseen"}}]}`)
	c.wait()
	got := fmt.Sprint(gauges(t, registry, "credence_superseded_events"), gauges(t, registry, "credence_without_patient"))
	if want := "map[:1] map[read:1 record:0]"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}
