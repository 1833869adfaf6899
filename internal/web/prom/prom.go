// Package prom serves a job's metrics to Prometheus: Flink's under Flink's names, and Weir's own.
//
// Each scrape is made from one status, and nothing is kept between scrapes.
package prom

import (
	"net/http"
	"os"
	"slices"
	"strings"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/weir/weir/internal/api"
)

const maxScrapes = 8

// Handler serves the metrics of a job and of this process. It costs nothing between scrapes.
func Handler(job api.Job) http.Handler {
	host, _ := os.Hostname() // without one, the label is empty
	registry := prometheus.NewRegistry()
	registry.MustRegister(collector{job, host}, collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	return promhttp.HandlerFor(registry, promhttp.HandlerOpts{MaxRequestsInFlight: maxScrapes})
}

type collector struct {
	job  api.Job
	host string
}

// Describe sends nothing, since the metrics depend on the job.
func (collector) Describe(chan<- *prometheus.Desc) {}

func (c collector) Collect(out chan<- prometheus.Metric) {
	status := c.job.Status()
	all := series{out: out, descriptions: map[string]*prometheus.Desc{}}
	flinkMetrics(all, status, c.host)
	weirMetrics(all.with("job_name", status.Name), status)
}

// series sends metrics that have the same prefix and labels.
type series struct {
	out           chan<- prometheus.Metric
	descriptions  map[string]*prometheus.Desc
	prefix        string
	names, values []string
}

func (s series) under(prefix string) series {
	s.prefix = prefix
	return s
}

// with adds pairs of a label's name and value.
func (s series) with(pairs ...string) series {
	s.names, s.values = slices.Clip(s.names), slices.Clip(s.values)
	for pair := range slices.Chunk(pairs, 2) {
		s.names, s.values = append(s.names, pair[0]), append(s.values, valid(pair[1]))
	}
	return s
}

func (s series) describe(name, help string) *prometheus.Desc {
	name = s.prefix + name
	if s.descriptions[name] == nil {
		s.descriptions[name] = prometheus.NewDesc(name, help, s.names, nil)
	}
	return s.descriptions[name]
}

func (s series) gauge(name, help string, value float64) {
	s.out <- prometheus.MustNewConstMetric(s.describe(name, help), prometheus.GaugeValue, value, s.values...)
}

func (s series) counter(name, help string, value int64) {
	s.out <- prometheus.MustNewConstMetric(s.describe(name, help), prometheus.CounterValue, float64(value), s.values...)
}

func (s series) summary(name, help string, count int64, sum float64) {
	s.out <- prometheus.MustNewConstSummary(s.describe(name, help), uint64(count), sum, nil, s.values...)
}

// valid makes text fit for a label.
func valid(text string) string { return strings.ToValidUTF8(text, "\uFFFD") }

// distinct keeps the first worker of each name. One that has come back is also listed, later, as gone.
func distinct(workers []api.Worker) (out []api.Worker) {
	seen := map[string]bool{}
	for _, w := range workers {
		if name := valid(w.Name); !seen[name] {
			seen[name], out = true, append(out, w)
		}
	}
	return out
}
