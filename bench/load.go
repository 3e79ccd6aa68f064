//go:build linux

package main

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"magpie/internal/fakevendor"
	"magpie/internal/fakevendor/fakeagent"
)

// newJob addresses an exchange to one program. The proxy cannot translate, so
// it carries the vendor's API both ways.
func (b *bench) newJob(t *target, p pair, request fakeagent.Request, reply fakevendor.Reply) *job {
	request.API = p.agent
	request.Model = t.model(p.vendor)
	if t == b.proxy {
		request.API = p.vendor
	}
	return &job{target: t, request: request, body: request.Body(), reply: reply}
}

// exchange sends the job once, checks the reply, and returns how long it took.
// started, if set, is called at the reply's first byte.
func (j *job) exchange(ctx context.Context, buffer *bytes.Buffer, started func()) (time.Duration, error) {
	req, err := j.request.HTTP(ctx, "http://"+j.target.addr, j.target.key, j.body)
	if err != nil {
		return 0, err
	}
	start := time.Now()
	resp, err := j.target.client.Do(req)
	if err != nil {
		return 0, err
	}
	defer resp.Body.Close()
	buffer.Reset()
	if started != nil {
		_, _ = io.CopyN(buffer, resp.Body, 1) // an error comes again below
		started()
	}
	if _, err := buffer.ReadFrom(resp.Body); err != nil {
		return 0, err
	}
	took := time.Since(start)
	answer := j.request.Read(resp, buffer.Bytes())
	if err := answer.Matches(j.reply); err != nil || !j.target.strict {
		return took, err
	}
	return took, answer.Sound()
}

// result is what one program did with one job.
type result struct {
	latencies []time.Duration
	cpu       time.Duration
	peak      float64
	err       error
}

func (r *result) cpuEach() time.Duration { return r.cpu / time.Duration(len(r.latencies)) }

func (r *result) latency(quantile float64) time.Duration {
	slices.Sort(r.latencies)
	return r.latencies[int(quantile*float64(len(r.latencies)-1))]
}

// round keeps the clients busy for d, with at least one request each.
func (b *bench) round(ctx context.Context, j *job, clients int, d time.Duration) ([]time.Duration, error) {
	b.vendor.job.Store(j)
	var (
		group     errgroup.Group
		mu        sync.Mutex
		latencies []time.Duration
	)
	end := time.Now().Add(d)
	for range clients {
		group.Go(func() error {
			var buffer bytes.Buffer
			for more := true; more; more = time.Now().Before(end) {
				took, err := j.exchange(ctx, &buffer, nil)
				if err != nil {
					return err
				}
				mu.Lock()
				latencies = append(latencies, took)
				mu.Unlock()
			}
			return nil
		})
	}
	err := group.Wait()
	return latencies, err
}

// measure loads the programs in alternating rounds, so that a change in the
// machine's speed falls on all alike. CPU is counted from the first round to
// the last, so work that a program puts off is counted too. A peer's error is
// left in its result; any other ends the run.
func (b *bench) measure(ctx context.Context, jobs []*job, clients int) ([]result, error) {
	rounds := 10
	if jobs[0].reply.Pace > 0 {
		rounds = max(2, int(b.time/time.Second)) // one exchange takes most of a second
	}
	results := make([]result, len(jobs))
	each := func(do func(*job, *result)) {
		for i, j := range jobs {
			if results[i].err == nil {
				do(j, &results[i])
			}
		}
	}
	each(func(j *job, r *result) {
		pace := j.reply.Pace
		j.reply.Pace = 0
		_, r.err = b.round(ctx, j, 1, 0)
		if r.err == nil {
			_, r.err = b.round(ctx, j, clients, b.time/5)
		}
		j.reply.Pace = pace
	})
	each(func(j *job, r *result) {
		j.target.resetPeak()
		r.cpu = -j.target.cpu()
	})
	for range rounds {
		each(func(j *job, r *result) {
			var latencies []time.Duration
			latencies, r.err = b.round(ctx, j, clients, b.time/time.Duration(rounds))
			r.latencies = append(r.latencies, latencies...)
		})
	}
	each(func(j *job, r *result) {
		r.cpu += j.target.cpu()
		r.peak = j.target.peak()
	})
	for i, r := range results {
		if r.err != nil && jobs[i].target.strict {
			return nil, fmt.Errorf("%s: %w", jobs[i].target.name, r.err)
		}
	}
	return results, nil
}

func (b *bench) loads(ctx context.Context, magpie *target) error {
	targets, pairs := b.beside(magpie), b.chosenPairs(magpie.way.pairs)
	for _, c := range loadCases() {
		if !matches(b.cases, c.name) || !matches(magpie.way.cases, c.name) || len(pairs) == 0 {
			continue
		}
		if magpie.way.setUp != nil {
			c.about += ", " + magpie.way.about
		}
		request, reply := c.make(newGenerator(b.seed), 1)
		b.loadHeading(c, targets)
		err := fresh(ctx, targets, func() error {
			for _, p := range pairs {
				var jobs []*job
				for _, t := range targets {
					jobs = append(jobs, b.newJob(t, p, request, reply))
				}
				results, err := b.measure(ctx, jobs, b.pass.clients)
				if err != nil {
					return fmt.Errorf("%s, %s: %w", c.name, p, err)
				}
				b.loadRow(p, results, b.pass.cpuLimit(magpie.way, c.name))
			}
			return nil
		})
		if err != nil {
			return err
		}
	}
	return nil
}

func (b *bench) loadHeading(c loadCase, targets []*target) {
	fmt.Printf("\n%s: %s; %s\nCPU a request and its multiple of the first column's; median and 99th percentile latency; peak memory\n%-20s", c.name, c.about, b.pass, "agent:vendor")
	for _, t := range targets {
		fmt.Printf(" | %-8s %6s %8s %8s %5s", t.name, "×", "p50", "p99", "MiB")
	}
	fmt.Println(" | limit")
}

func (b *bench) loadRow(p pair, results []result, limit float64) {
	ratio := func(r result) float64 { return float64(r.cpuEach()) / float64(results[0].cpuEach()) }
	fmt.Printf("%-20s", p)
	for _, r := range results {
		if r.err != nil {
			fmt.Printf(" | %-39.39s", "wrong: "+r.err.Error())
			continue
		}
		fmt.Printf(" | %8s %6.2f %8s %8s %5.0f", short(r.cpuEach()), ratio(r), short(r.latency(0.5)), short(r.latency(0.99)), r.peak)
	}
	if len(results) > 2 && results[2].err == nil {
		if share := peerShare * ratio(results[2]); limit == 0 || share < limit {
			limit = share
		}
	}
	b.verdict(ratio(results[1]), limit)
}

// verdict ends a row with its limit, marked if the figure is over it.
func (b *bench) verdict(figure, limit float64) {
	b.rows++
	switch {
	case limit == 0:
		fmt.Println(" |")
	case figure > limit:
		b.over++
		fmt.Printf(" | %.3g !\n", limit)
	default:
		fmt.Printf(" | %.3g\n", limit)
	}
}

func short(d time.Duration) string {
	switch {
	case d < time.Millisecond:
		return fmt.Sprintf("%.0f µs", d.Seconds()*1e6)
	case d < 100*time.Millisecond:
		return fmt.Sprintf("%.2f ms", d.Seconds()*1e3)
	default:
		return fmt.Sprintf("%.0f ms", d.Seconds()*1e3)
	}
}
