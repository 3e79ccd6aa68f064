package hooks

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"sync"
	"time"
)

// Status is what a plugin's hooks file exports, and how it has fared. It
// holds no text from a request, a reply or a hook's error.
type Status struct {
	Hooks []HookStatus `json:"hooks"`
	Error string       `json:"error,omitempty"` // why the file does not load
	// Unserved names the exports that look like hooks, and that nothing calls.
	Unserved []string `json:"unserved,omitempty"`
}

// HookStatus counts a hook's calls since the host was last reconfigured.
type HookStatus struct {
	Name          string              `json:"name"`
	Calls         int64               `json:"calls"`
	Failures      int64               `json:"failures"`
	AverageMicros float64             `json:"averageMicros"`
	LastError     string              `json:"lastError,omitempty"`
	Reports       map[string]Reported `json:"reports,omitempty"` // by the code given to ctx.report
}

// Reported sums one code's reports.
type Reported struct {
	Count int64 `json:"count"`
	Bytes int64 `json:"bytes"`
}

// outcome is the runtime's answer for one call.
type outcome struct {
	Failure string `json:"failure"`
	Reports []struct {
		Code  string `json:"code"`
		Bytes int64  `json:"bytes"`
	} `json:"reports"`
}

type tally struct {
	mu     sync.Mutex
	status HookStatus
	spent  time.Duration
}

func (c *Chain) count(h *hook, t *tally, took time.Duration, result *outcome, err error) {
	switch {
	case errors.Is(err, context.Canceled):
		return // the agent gave up, which is no fault of the hook's
	case errors.Is(err, context.DeadlineExceeded):
		result.Failure = "ran out of time"
	case errors.Is(err, errStalled), errors.Is(err, errLeftOut):
		result.Failure = err.Error()
	case err != nil:
		result.Failure = "the plugin host did not run it"
	}
	if isNew := t.add(took, result); isNew {
		c.log.Warn("a plugin's hook failed, and the request went on", "plugin", h.name, "reason", result.Failure)
	}
}

// add reports whether the call failed in a way that the last failure did not.
func (t *tally) add(took time.Duration, result *outcome) (isNewFailure bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.status.Calls++
	t.spent += took
	for _, report := range result.Reports {
		if t.status.Reports == nil {
			t.status.Reports = map[string]Reported{}
		}
		sum := t.status.Reports[report.Code]
		t.status.Reports[report.Code] = Reported{sum.Count + 1, sum.Bytes + report.Bytes}
	}
	if result.Failure == "" {
		return false
	}
	t.status.Failures++
	isNewFailure = t.status.LastError != result.Failure
	t.status.LastError = result.Failure
	return isNewFailure
}

func (t *tally) read(name string) HookStatus {
	t.mu.Lock()
	defer t.mu.Unlock()
	status := t.status
	status.Name = name
	status.Reports = maps.Clone(status.Reports)
	status.AverageMicros = float64(t.spent.Microseconds()) / float64(max(status.Calls, 1))
	return status
}

// Status loads the hooks, and reports on them by spec. A nil Chain has none.
func (c *Chain) Status(ctx context.Context) (map[string]Status, error) {
	if c == nil {
		return nil, nil
	}
	modules := c.load(ctx)
	all := map[string]Status{}
	for i, h := range c.hooks {
		m, err := modules[i].module, modules[i].err
		if errors.Is(err, errStalled) || errors.Is(err, errLeftOut) {
			m = *cmp.Or(h.module.Load(), &module{Error: err.Error()})
		} else if err != nil {
			return nil, err
		}
		status := Status{Error: m.Error, Unserved: m.Strays}
		if m.OnRequest {
			status.Hooks = append(status.Hooks, h.onRequest.read("onRequest"))
		}
		if m.OnResponse {
			status.Hooks = append(status.Hooks, h.onResponse.read("onResponse"))
		}
		if m.OnSignIn {
			status.Hooks = append(status.Hooks, h.onSignIn.read("onSignIn"))
		}
		all[h.spec] = status
	}
	return all, nil
}
