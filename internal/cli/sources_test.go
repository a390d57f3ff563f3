package cli

import (
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/alicebob/miniredis/v2"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
)

const sourcesExample = "../../examples/sources"

func TestSourcesExample(t *testing.T) {
	t.Parallel()
	const topic = "ehr.public.lab_results"
	kafka, err := kfake.NewCluster(kfake.NumBrokers(1), kfake.SeedTopics(1, topic))
	must(t, err)
	t.Cleanup(kafka.Close)
	env := shell{
		"CREDENCE_BROKERS": kafka.ListenAddrs()[0], "CREDENCE_REDIS": "redis://" + miniredis.RunT(t).Addr(), "CREDENCE_PARTITIONS": "1", "CREDENCE_NOW": "2026-12-01",
		"CREDENCE_SOURCES": sourcesExample + "/sources.toml",
	}
	changes, err := os.ReadFile(sourcesExample + "/lab_results.txt")
	must(t, err)
	var messages []*kgo.Record
	for line := range strings.Lines(string(changes)) {
		key, value, _ := strings.Cut(strings.TrimSuffix(line, "\n"), "\t")
		if messages = append(messages, &kgo.Record{Topic: topic, Key: []byte(key)}); value != "" {
			messages[len(messages)-1].Value = []byte(value)
		}
	}
	env.produce(t, append(messages, &kgo.Record{Topic: topic, Value: []byte(`{"result_no":`)})...)

	process, stdout, stderr := env.process("")
	status := Main(t.Context(), process, []string{"check", "--format", "table"})
	printed := strings.Join(strings.Fields(stdout.String()+stderr.String()), " ")
	for _, want := range []string{"the start of 1 topic", "Would hold 2 records", topic + "/0@6: refused (malformed)", `column "value"`} {
		if status != exitRefused || !strings.Contains(printed, want) {
			t.Errorf("check exited %d, and should say %q:\n%s", status, want, printed)
		}
	}
	if kafka.TopicInfo("credence.records") != nil || kafka.GroupInfo("credence.source."+topic) != nil {
		t.Error("check has written to Kafka")
	}

	_, logged := env.start(t, "serve")
	env.call(t, "", "publish", storyEvidence)
	env.settle(t)
	if got, want := storyOutcome(t, env.call(t, "", "tail", "reliability")), []string{"sara glucose dr-karen  reliable", "sara sodium dr-tony  unreliable"}; !slices.Equal(got, want) {
		t.Errorf("the verdicts are %q, want %q", got, want)
	}
	if table := env.call(t, "", "status", "--format", "table"); !strings.Contains(strings.Join(strings.Fields(table), " "), "source:"+topic+" 1 7 0") {
		t.Errorf("status does not show the source:\n%s", table)
	}
	value := regexp.MustCompile(`\b6\.875`) // and not the seconds of a time
	if kept := env.call(t, "", "tail", "records", "dead-letters") + logged.String(); value.MatchString(kept) || !strings.Contains(kept, "potassium") {
		t.Errorf("a value was kept, or the test cannot see what was:\n%s", kept)
	}
}
