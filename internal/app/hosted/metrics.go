package hosted

import (
	"net/http"
	"strconv"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/aura-mcp/aura-mcp/bridge"
)

// Metrics are a server's Prometheus metrics. Labels come only from the config
// and from fixed sets, so no client or site can make them grow. A nil *Metrics counts nothing.
type Metrics struct {
	registry *prometheus.Registry
	calls    *prometheus.CounterVec
	seconds  *prometheus.HistogramVec
	refusals *prometheus.CounterVec
}

// NewMetrics returns metrics with a registry of their own.
func NewMetrics() *Metrics {
	registry := prometheus.NewRegistry()
	registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	factory := promauto.With(registry)
	return &Metrics{
		registry: registry,
		calls: factory.NewCounterVec(prometheus.CounterOpts{Name: "aura_mcp_calls_total",
			Help: "Calls of capabilities, refused ones too."}, []string{"site", "outcome"}),
		seconds: factory.NewHistogramVec(prometheus.HistogramOpts{Name: "aura_mcp_call_duration_seconds",
			Help: "How long calls took."}, []string{"site"}),
		refusals: factory.NewCounterVec(prometheus.CounterOpts{Name: "aura_mcp_http_refusals_total",
			Help: "HTTP requests refused before they reached the bridge."}, []string{"status"}),
	}
}

// Handler serves /metrics.
func (m *Metrics) Handler() http.Handler {
	mux := http.NewServeMux()
	mux.Handle("GET /metrics", promhttp.HandlerFor(m.registry, promhttp.HandlerOpts{}))
	return mux
}

func (m *Metrics) count(r bridge.Record) {
	m.calls.WithLabelValues(r.Site, r.Outcome).Inc()
	m.seconds.WithLabelValues(r.Site).Observe(r.Duration.Seconds())
}

func (m *Metrics) refused(status int) {
	if m != nil {
		m.refusals.WithLabelValues(strconv.Itoa(status)).Inc()
	}
}

func (m *Metrics) watch(s *Server) {
	if m == nil {
		return
	}
	gauge := func(name, help string, read func() int64) {
		promauto.With(m.registry).NewGaugeFunc(prometheus.GaugeOpts{Name: name, Help: help}, func() float64 { return float64(read()) })
	}
	gauge("aura_mcp_streams", "Open event streams.", s.streams.InUse)
	gauge("aura_mcp_requests", "HTTP requests in progress.", s.requests.InUse)
	gauge("aura_mcp_sessions", "Streamable HTTP sessions.", s.sessions.room.InUse)
}
