package consumers

import (
	"slices"
	"strconv"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"github.com/credence-health/credence/internal/publication"
	"github.com/credence-health/credence/internal/state"
	"github.com/credence-health/credence/schemas"
)

// metrics has only labels from fixed sets, so no input can reach one.
type metrics struct {
	events, deadLetters, results, verdicts, retries *prometheus.CounterVec
	revisions, reloads                              prometheus.Counter
	lag, storeBytes, records, agents, coverage      *prometheus.GaugeVec
	blocked, withoutPatient                         *prometheus.GaugeVec
	superseded, skipped                             prometheus.Gauge
	barrierWait, assessment, latency                prometheus.Histogram
}

func newMetrics(registry prometheus.Registerer) *metrics {
	f := promauto.With(registry)
	counters := func(name, help, label string) *prometheus.CounterVec {
		return f.NewCounterVec(prometheus.CounterOpts{Name: name, Help: help}, []string{label})
	}
	gauges := func(name, help, label string) *prometheus.GaugeVec {
		return f.NewGaugeVec(prometheus.GaugeOpts{Name: name, Help: help}, []string{label})
	}
	seconds := func(name, help string) prometheus.Histogram {
		return f.NewHistogram(prometheus.HistogramOpts{Name: name, Help: help, Buckets: prometheus.ExponentialBuckets(0.00025, 3, 13)})
	}
	m := &metrics{
		events:      counters("credence_events_total", "Events that this process took.", "type"),
		deadLetters: counters("credence_dead_letters_total", "Messages that this process refused.", "reason"),
		results:     counters("credence_results_total", "Results that this process gave.", "type"),
		verdicts:    counters("credence_verdicts_total", "Reliability results that this process gave.", "verdict"),
		retries:     counters("credence_retries_total", "Calls to Kafka or Redis that failed and were tried again.", "operation"),
		revisions:   f.NewCounter(prometheus.CounterOpts{Name: "credence_revisions_total", Help: "Reliability results in which a field's verdict changed."}),
		reloads:     f.NewCounter(prometheus.CounterOpts{Name: "credence_reloads_total", Help: "Times that this process dropped its state and loaded it again."}),
		lag:         gauges("credence_lag_messages", "Messages on a topic that the journal does not hold yet. Every worker reports the whole.", "topic"),
		storeBytes:  gauges("credence_store_bytes", "Size of the journal and of the checkpoint.", "part"),
		records:     gauges("credence_records", "Records by the verdict of their newest result.", "verdict"),
		agents:      gauges("credence_agents", "Agents by the verdict of their newest result.", "verdict"),
		coverage:    gauges("credence_evidence_coverage_ratio", "Share of the agents named by records that have any evidence.", "kind"),
		blocked: f.NewGaugeVec(prometheus.GaugeOpts{
			Name: "credence_barrier_blocked_seconds", Help: "How long a partition has been holding up all answers. Absent while it is not.",
		}, []string{"topic", "partition", "cause"}),
		withoutPatient: gauges("credence_without_patient", "Reads that no audit shows, and records that get no verdict, because their patient was not found.", "type"),
		superseded:     f.NewGauge(prometheus.GaugeOpts{Name: "credence_superseded_events", Help: "Events that lost, as they arrived, to another version. Every worker reports the whole."}),
		skipped:        f.NewGauge(prometheus.GaugeOpts{Name: "credence_skipped_resources", Help: "FHIR resources on the topics that mean nothing to Credence. Every worker reports the whole."}),
		barrierWait:    seconds("credence_barrier_wait_seconds", "How long a round waited for the journal to catch up with the topics."),
		assessment:     seconds("credence_assessment_duration_seconds", "How long a batch of results took to work out."),
		latency:        seconds("credence_answer_latency_seconds", "From publication to acknowledged result, for the oldest question of each batch."),
	}
	// A counter that first appears at 1 hides that increase from rate().
	for _, topic := range schemas.InputTopics() {
		m.events.WithLabelValues(string(topic.Type))
	}
	for _, cause := range schemas.Causes() {
		m.deadLetters.WithLabelValues(string(cause))
	}
	return m
}

func (m *metrics) committed(batch *state.Batch) {
	for t, n := range batch.Taken() {
		m.events.WithLabelValues(string(t)).Add(float64(n))
	}
	for _, cause := range batch.Refused() {
		m.deadLetters.WithLabelValues(string(cause)).Inc()
	}
}

func (m *metrics) delivered(answers []publication.Answer) {
	var verdicts [4]struct {
		label schemas.Verdict
		count float64
	}
	var oldest int64
	for _, a := range answers {
		if a.AskedAt != 0 && (oldest == 0 || a.AskedAt < oldest) {
			oldest = a.AskedAt
		}
		r, ok := a.Result.(*schemas.Reliability)
		if !ok {
			m.results.WithLabelValues(string(a.Result.Type())).Inc()
			continue
		}
		v := &verdicts[r.Verdict.Rank()]
		v.label, v.count = r.Verdict, v.count+1
		if r.PreviousVerdict != "" {
			m.revisions.Inc()
		}
	}
	for _, v := range verdicts {
		if v.count > 0 {
			m.verdicts.WithLabelValues(string(v.label)).Add(v.count)
			m.results.WithLabelValues(string(schemas.TypeReliability)).Add(v.count)
		}
	}
	if oldest != 0 {
		m.latency.Observe(max(0, time.Since(time.UnixMilli(oldest)).Seconds()))
	}
}

// showWaits replaces the waits that the gauge showed before.
func (m *metrics) showWaits(before, now []Wait) {
	labels := func(w Wait) []string { return []string{w.Topic, strconv.Itoa(int(w.Partition)), string(w.Cause)} }
	for _, w := range now {
		m.blocked.WithLabelValues(labels(w)...).Set(w.Seconds)
	}
	for _, old := range before {
		if !slices.ContainsFunc(now, func(w Wait) bool { return slices.Equal(labels(w), labels(old)) }) {
			m.blocked.DeleteLabelValues(labels(old)...)
		}
	}
}

func (m *metrics) show(s Status) {
	m.storeBytes.WithLabelValues("journal").Set(float64(s.Store.Journal))
	m.storeBytes.WithLabelValues("checkpoint").Set(float64(s.Store.Checkpoint))
	if s.Store.Tables > 0 {
		m.storeBytes.WithLabelValues("shards").Set(float64(s.Store.Tables))
	}
	m.skipped.Set(float64(s.Totals.Skipped))
	m.superseded.Set(float64(s.Totals.Superseded))
	m.withoutPatient.WithLabelValues("read").Set(float64(s.Totals.ReadsWithoutPatient))
	m.withoutPatient.WithLabelValues("record").Set(float64(s.Totals.RecordsWithoutPatient))
	for verdict, n := range s.Totals.RecordVerdicts {
		m.records.WithLabelValues(string(verdict)).Set(float64(n))
	}
	for verdict, n := range s.Totals.AgentVerdicts {
		m.agents.WithLabelValues(string(verdict)).Set(float64(n))
	}
	for kind, c := range s.Coverage {
		if c.Named > 0 {
			m.coverage.WithLabelValues(string(kind)).Set(float64(c.WithEvidence) / float64(c.Named))
		}
	}
	for _, t := range s.Topics {
		if t.Input {
			m.lag.WithLabelValues(t.Name).Set(float64(t.Lag))
		}
	}
}
