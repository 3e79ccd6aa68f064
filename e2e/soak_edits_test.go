//go:build e2e

package e2e

import (
	"errors"
	"fmt"
	"strings"
	"sync"
	"syscall"
	"time"

	"magpie/internal/fakevendor"
)

// editAtOnce adds 20 providers with 20 commands, then removes them likewise.
func (s *soak) editAtOnce() error {
	for _, verb := range []string{"add", "rm"} {
		errs := make([]error, 20)
		var wg sync.WaitGroup
		for i := range errs {
			args := []string{"provider", verb, fmt.Sprint("edited-", i)}
			if verb == "add" {
				args = append(args, baseField(s.spare, fakevendor.Chat), "key="+vendorKey, "models=m")
			}
			wg.Go(func() { _, errs[i] = s.try("", "magpie", args...) })
		}
		wg.Wait()
		s.edits.Add(20)
		listed, err := s.try("", "magpie", "providers")
		if err := errors.Join(errors.Join(errs...), err); err != nil {
			return err
		}
		if got, want := strings.Count(listed, "\nedited-"), map[string]int{"add": 20}[verb]; got != want {
			return fmt.Errorf("%d edited providers after %s, want %d:\n%s", got, verb, want, listed)
		}
	}
	return nil
}

// upsetPlugin kills the gateway's Bun, and a little later reloads the plugin.
func (s *soak) upsetPlugin() error {
	for _, child := range s.gateway.children() {
		if syscall.Kill(child, syscall.SIGKILL) == nil {
			s.kills.Add(1)
		}
	}
	time.Sleep(time.Second)
	_, off := s.try("", "magpie", "plugin", "off", "magpie-example-provider")
	_, on := s.try("", "magpie", "plugin", "on", "magpie-example-provider")
	return errors.Join(off, on)
}

const guestsPlugin = `export default () => ({ auth: { provider: "guests", methods: [{ type: "api" }] } })`

// signIn adds three accounts at once, to the file that holds the gateway's own.
func (s *soak) signIn() error {
	errs := make([]error, 3)
	var wg sync.WaitGroup
	for i := range errs {
		wg.Go(func() {
			_, errs[i] = s.try(fmt.Sprintf("guest-key-%06d\n", s.signIns.Add(1)), "magpie", "plugin", "login", "guests")
		})
	}
	wg.Wait()
	time.Sleep(*soakFor / 20) // a long soak should not pile up accounts
	return errors.Join(errs...)
}
