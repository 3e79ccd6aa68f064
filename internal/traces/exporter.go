// Package traces sends requests to an OpenTelemetry collector: a span for each, and
// below it one for each try, in the GenAI conventions. They are made from the ledger's
// rows, so they hold no prompt, reply or secret.
package traces

import (
	"bytes"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"sync/atomic"
	"time"

	common "go.opentelemetry.io/proto/slim/otlp/common/v1"
	resource "go.opentelemetry.io/proto/slim/otlp/resource/v1"
	trace "go.opentelemetry.io/proto/slim/otlp/trace/v1"
	"google.golang.org/protobuf/proto"

	"magpie/internal/ledger"
)

const (
	mostWaiting = 8192 // requests; while a collector is slow, those beyond are dropped
	batchSize   = 256  // requests that are sent without waiting for the delay
	mostTries   = 3
	// lastCall is how long a gateway that stops waits for its collector.
	lastCall = 3 * time.Second
)

// Exporter sends spans in batches, behind the requests. A nil one does nothing.
type Exporter struct {
	config  *config
	version string
	log     *slog.Logger
	client  *http.Client

	rows    chan *ledger.Row
	dropped atomic.Int64
	failing bool // the last batch was lost

	closing chan struct{}
	done    chan struct{}
	abandon context.CancelFunc
}

// Start returns nil unless traces are Wanted. Variables that it cannot use stop the
// traces and not the gateway: they may have been set for another program.
func Start(version string, log *slog.Logger) *Exporter {
	if !Wanted() {
		return nil
	}
	config, err := readConfig(version)
	if err != nil {
		log.Error("no traces are sent", "error", err)
		return nil
	}
	ctx, abandon := context.WithCancel(context.Background())
	e := &Exporter{
		config: config, version: version, log: log,
		client: &http.Client{
			Timeout:       config.timeout,
			Transport:     &http.Transport{Proxy: http.ProxyFromEnvironment, TLSClientConfig: config.tls},
			CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }, // the headers hold a key
		},
		rows: make(chan *ledger.Row, mostWaiting), closing: make(chan struct{}), done: make(chan struct{}), abandon: abandon,
	}
	go e.run(ctx)
	return e
}

// Record queues a finished request, and never waits.
func (e *Exporter) Record(row *ledger.Row) {
	if e == nil || row.Trace == nil {
		return
	}
	select {
	case e.rows <- row:
	default:
		e.dropped.Add(1)
	}
}

// Close sends what waits.
func (e *Exporter) Close() {
	if e == nil {
		return
	}
	close(e.closing)
	defer time.AfterFunc(lastCall, e.abandon).Stop()
	<-e.done
	e.client.CloseIdleConnections()
}

func (e *Exporter) run(ctx context.Context) {
	defer close(e.done)
	defer e.abandon()
	var batch []*ledger.Row
	var due <-chan time.Time // nil while the batch is empty
	for {
		select {
		case row := <-e.rows:
			batch = append(batch, row)
			if due == nil {
				due = time.After(e.config.delay)
			}
			if len(batch) < batchSize {
				continue
			}
		case <-due:
		case <-e.closing:
			for len(e.rows) > 0 {
				batch = append(batch, <-e.rows)
			}
			for part := range slices.Chunk(batch, batchSize) {
				e.export(ctx, part)
			}
			return
		}
		e.export(ctx, batch)
		batch = nil
		due = nil
	}
}

// export logs only the first of a run of failures.
func (e *Exporter) export(ctx context.Context, rows []*ledger.Row) {
	var spans []*trace.Span
	for _, row := range rows {
		spans = append(spans, e.config.spansOf(row)...)
	}
	if len(spans) == 0 {
		return
	}
	body, err := e.encode(spans)
	if err == nil {
		err = e.deliver(ctx, body)
	}
	switch {
	case err != nil && !e.failing:
		e.log.Warn("traces are being lost", "error", err)
	case err == nil && e.dropped.Load() > 0:
		e.log.Warn("the traces of some requests were lost", "requests", e.dropped.Swap(0))
	}
	e.failing = err != nil
	if e.failing {
		e.dropped.Add(int64(len(rows)))
	}
}

// encode writes a TracesData, which has the bytes of the request that a collector takes.
func (e *Exporter) encode(spans []*trace.Span) ([]byte, error) {
	var about attributes
	for _, name := range slices.Sorted(maps.Keys(e.config.resource)) {
		about.text(name, e.config.resource[name])
	}
	body, err := proto.Marshal(&trace.TracesData{ResourceSpans: []*trace.ResourceSpans{{
		Resource:   &resource.Resource{Attributes: about},
		ScopeSpans: []*trace.ScopeSpans{{Scope: &common.InstrumentationScope{Name: "magpie", Version: e.version}, Spans: spans}},
	}}})
	if err != nil || !e.config.gzip {
		return body, err
	}
	var zipped bytes.Buffer
	zipper := gzip.NewWriter(&zipped)
	_, err = zipper.Write(body)
	err = errors.Join(err, zipper.Close())
	return zipped.Bytes(), err
}

func (e *Exporter) deliver(ctx context.Context, body []byte) error {
	for try := 1; ; try++ {
		mayPass, err := e.post(ctx, body)
		if err == nil || !mayPass || try == mostTries {
			return err
		}
		select {
		case <-e.closing:
			return err
		case <-time.After(time.Duration(try) * time.Second):
		}
	}
}

// post also reports whether its error is one that OTLP says to try again after.
func (e *Exporter) post(ctx context.Context, body []byte) (mayPass bool, err error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, e.config.endpoint, bytes.NewReader(body))
	if err != nil {
		return false, err
	}
	for name, value := range e.config.headers {
		request.Header.Set(name, value)
	}
	request.Header.Set("Content-Type", "application/x-protobuf")
	if e.config.gzip {
		request.Header.Set("Content-Encoding", "gzip")
	}
	response, err := e.client.Do(request)
	if withAddress, ok := errors.AsType[*url.Error](err); ok {
		return true, withAddress.Err // the address may hold a key
	}
	defer response.Body.Close()
	_, _ = io.Copy(io.Discard, response.Body) // so that the connection is used again
	if response.StatusCode/100 == 2 {
		return false, nil
	}
	passing := []int{http.StatusTooManyRequests, http.StatusBadGateway, http.StatusServiceUnavailable, http.StatusGatewayTimeout}
	return slices.Contains(passing, response.StatusCode), fmt.Errorf("the collector answered HTTP %d", response.StatusCode)
}
