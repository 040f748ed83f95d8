package metrics

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"go.opentelemetry.io/otel/exporters/otlp/otlpmetric/otlpmetrichttp"
	"go.opentelemetry.io/otel/sdk/metric"
	"go.opentelemetry.io/otel/sdk/metric/metricdata"
	"go.opentelemetry.io/otel/sdk/resource"
)

const (
	accepted = "accepted"
	failed   = "failed"
)

// Pusher sends a Store's series over OTLP/HTTP, one request for each JVM. It
// queues nothing: what a failed request held is part of the next.
type Pusher struct {
	store     *Store
	config    PushConfig
	notice    func(string)
	exporter  *otlpmetrichttp.Exporter
	transport *statusTransport
	given     *resource.Resource
	// delivered is the base of the next deltas.
	delivered map[*jvm]*snapshot
	failing   bool
}

// NewPusher takes headers, TLS, compression, timeout, temporality and resource
// attributes from OpenTelemetry's environment variables. It does not connect.
// notice is told when pushes start to fail and when they recover.
func NewPusher(store *Store, config PushConfig, notice func(string)) (*Pusher, error) {
	ctx := context.Background()
	given, err := resource.New(ctx, resource.WithFromEnv())
	if err != nil {
		return nil, fmt.Errorf("OTEL_RESOURCE_ATTRIBUTES is not a list of key=value: %w", err)
	}
	transport, err := newStatusTransport()
	if err != nil {
		return nil, fmt.Errorf("set up OTLP: %w", err)
	}
	exporter, err := otlpmetrichttp.New(ctx, otlpmetrichttp.WithEndpointURL(config.URL), otlpmetrichttp.WithRetry(otlpmetrichttp.RetryConfig{}),
		otlpmetrichttp.WithHTTPClient(transport.client()))
	if err != nil {
		return nil, fmt.Errorf("set up OTLP: %w", err)
	}
	store.addReader(pusher)
	store.countPushes(accepted, 0)
	store.countPushes(failed, 0)
	return &Pusher{store: store, config: config, notice: notice, exporter: exporter, transport: transport, given: given}, nil
}

// Run pushes at each interval, and a last time when ctx ends.
func (p *Pusher) Run(ctx context.Context) {
	// Requests outlive ctx: one that is cut off may yet arrive, and be counted twice.
	requests, cancel := context.WithCancel(context.WithoutCancel(ctx))
	defer cancel()
	context.AfterFunc(ctx, func() { time.AfterFunc(shutdownGrace, cancel) })
	tick := time.NewTicker(p.config.Interval)
	defer tick.Stop()
	for last := false; !last; {
		select {
		case <-tick.C:
		case <-ctx.Done():
		}
		last = ctx.Err() != nil
		p.report(p.push(requests))
	}
}

// push returns the first error. A receiver that rejects one JVM still gets the others.
func (p *Pusher) push(ctx context.Context) (first error) {
	temporality := p.exporter.Temporality(metric.InstrumentKindCounter)
	delivered := map[*jvm]*snapshot{}
	for _, r := range p.store.read(pusher) {
		e := encoding{r, temporality, p.delivered[r.source]}
		err := p.exporter.Export(ctx, &metricdata.ResourceMetrics{Resource: r.resource(p.given), ScopeMetrics: []metricdata.ScopeMetrics{e.scope()}})
		if err != nil {
			first, delivered[r.source] = cmp.Or(first, p.transport.explain(p.config.URL, err)), e.previous
			p.store.countPushes(failed, 1)
			continue
		}
		if temporality == metricdata.DeltaTemporality {
			delivered[r.source] = &r
		}
		p.store.countPushes(accepted, 1)
		p.store.markRead(pusher, r)
	}
	p.delivered = delivered
	return first
}

func (p *Pusher) report(err error) {
	switch {
	case err != nil && !p.failing:
		p.notice("OTLP: " + printable(err.Error(), maxNotice) + certificateAdvice(err))
	case err == nil && p.failing:
		p.notice("OTLP: the receiver accepts pushes again")
	}
	p.failing = err != nil
}
