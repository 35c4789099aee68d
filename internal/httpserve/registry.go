package httpserve

import (
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"

	"github.com/rankcoord/rankcoord/internal/install"
)

// JobLabel names a job. Prometheus keeps the label "job" for what it scrapes.
const JobLabel = "job_name"

// Metric is a family of series.
type Metric struct {
	desc *prometheus.Desc
	kind prometheus.ValueType
}

// Gauge describes a value that goes up and down.
func Gauge(name, help string, labels ...string) Metric {
	return Metric{prometheus.NewDesc(name, help, labels, nil), prometheus.GaugeValue}
}

// Counter describes a value that only rises, for as long as its subject exists.
func Counter(name, help string, labels ...string) Metric {
	return Metric{prometheus.NewDesc(name, help, labels, nil), prometheus.CounterValue}
}

// Report adds one series to a scrape, with a value for each of the metric's labels.
type Report func(m Metric, value float64, labels ...string)

// Bool is 1 for true and 0 for false.
func Bool(b bool) float64 {
	if b {
		return 1
	}
	return 0
}

var buildInfo = Gauge("rankcoord_build_info", "Always 1. The label has the program's version.", "version")

// NewRegistry returns a registry with the Go runtime's and the process's
// metrics, and with whatever scrape reports each time that it is gathered.
func NewRegistry(scrape func(Report)) *prometheus.Registry {
	registry := prometheus.NewRegistry()
	registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}), collector(scrape))
	return registry
}

type collector func(Report)

// Describe says nothing, which tells Prometheus to check the series as they come.
func (collector) Describe(chan<- *prometheus.Desc) {}

func (scrape collector) Collect(series chan<- prometheus.Metric) {
	report := func(m Metric, value float64, labels ...string) {
		series <- prometheus.MustNewConstMetric(m.desc, m.kind, value, labels...)
	}
	report(buildInfo, 1, install.Version())
	scrape(report)
}
