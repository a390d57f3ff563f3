// Package deploy_test holds the deployment files to the program.
package deploy_test

import (
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/credence-health/credence/consumers"
)

func read(t *testing.T, path string) string {
	t.Helper()
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

// descriptions is a registry that notes what is registered. Gathering would
// miss the metrics whose labels have no values yet.
type descriptions struct {
	prometheus.Registerer
	text strings.Builder
}

func (d *descriptions) MustRegister(collectors ...prometheus.Collector) {
	described := make(chan *prometheus.Desc)
	go func() {
		defer close(described)
		for _, collector := range collectors {
			collector.Describe(described)
		}
	}()
	for description := range described {
		d.text.WriteString(description.String())
	}
}

func TestDashboardAndAlertsUseMetricsThatExist(t *testing.T) {
	var registered descriptions
	kafka := consumers.Kafka{Brokers: []string{"127.0.0.1:9092"}, Namespace: "unused"}
	if _, err := consumers.NewWorker(kafka, consumers.Redis{}, consumers.WorkerOptions{}, consumers.Settings{Metrics: &registered}); err != nil {
		t.Fatal(err)
	}
	for _, path := range []string{"grafana/dashboard.json", "prometheus/alerts.yml"} {
		used := regexp.MustCompile(`credence_\w+`).FindAllString(read(t, path), -1)
		if len(used) == 0 {
			t.Errorf("%s uses no metric", path)
		}
		for _, name := range used {
			if !strings.Contains(registered.text.String(), `"`+strings.TrimSuffix(name, "_bucket")+`"`) {
				t.Errorf("%s uses %s, which a worker does not export", path, name)
			}
		}
	}
}
