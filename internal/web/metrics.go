package web

import (
	"net/http"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/prometheus/client_golang/prometheus/promhttp"
)

type metrics struct {
	requests  *prometheus.CounterVec
	durations *prometheus.HistogramVec
	streams   prometheus.Gauge
}

func newMetrics(registry prometheus.Registerer) *metrics {
	f := promauto.With(registry)
	return &metrics{
		requests: f.NewCounterVec(prometheus.CounterOpts{
			Name: "credence_http_requests_total", Help: "Calls of the API, by route and status.",
		}, []string{"route", "code"}),
		durations: f.NewHistogramVec(prometheus.HistogramOpts{
			Name: "credence_http_request_duration_seconds", Help: "Time until a call's answer begins.",
		}, []string{"route"}),
		streams: f.NewGauge(prometheus.GaugeOpts{Name: "credence_http_streams", Help: "Open streams of results."}),
	}
}

func (m *metrics) measure(pattern string, next http.Handler) http.Handler {
	route := prometheus.Labels{"route": pattern}
	return promhttp.InstrumentHandlerCounter(m.requests.MustCurryWith(route),
		promhttp.InstrumentHandlerTimeToWriteHeader(m.durations.MustCurryWith(route), next))
}
