package script

import (
	"errors"
	"strings"
	"sync/atomic"
	"time"

	"magpie/internal/plugin/js"
)

// HookStatus counts a hook's calls since its module was loaded.
type HookStatus struct {
	Name          string   `json:"name"`
	Calls         int64    `json:"calls"`
	Failures      int64    `json:"failures"`
	AverageMicros float64  `json:"averageMicros"`
	LastError     string   `json:"lastError,omitempty"`
	Stack         []string `json:"stack,omitempty"` // of that error, if it was thrown
}

// statistics count one hook's calls.
type statistics struct {
	name string
	log  *console

	calls, failures, nanos atomic.Int64
	lastError              atomic.Pointer[error]
}

func (p *plugin) newStatistics(name string) *statistics {
	return &statistics{name: name, log: p.failures}
}

// processStart lets clock read only the monotonic clock, at half the cost of time.Now.
var processStart = time.Now()

func clock() time.Duration { return time.Since(processStart) }

func (s *statistics) count(began time.Duration, err error) {
	s.calls.Add(1)
	s.nanos.Add(int64(clock() - began))
	if err != nil {
		s.fail(err)
	}
}

func (s *statistics) fail(err error) {
	s.lastError.Store(&err)
	s.failures.Add(1)
	s.log.warn("plugin: a hook failed", "hook", s.name, "error", traceOf(err))
}

// traceOf says where a hook threw and not what, which may quote a prompt.
func traceOf(err error) string {
	thrown, ok := errors.AsType[*js.ThrownError](err)
	if !ok {
		return err.Error()
	}
	return strings.TrimSpace(strings.Join(thrown.Stack, " < ") + " threw; `magpie plugin` shows what")
}

func (s *statistics) status() HookStatus {
	status := HookStatus{Name: s.name, Calls: s.calls.Load(), Failures: s.failures.Load()}
	if status.Calls > 0 {
		status.AverageMicros = float64(s.nanos.Load()/status.Calls) / 1000
	}
	if err := s.lastError.Load(); err != nil {
		status.LastError = (*err).Error()
		if thrown, ok := errors.AsType[*js.ThrownError](*err); ok {
			status.Stack = thrown.Stack
		}
	}
	return status
}
