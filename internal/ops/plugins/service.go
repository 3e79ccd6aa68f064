// Package plugins finds, installs, updates and describes plugins, and signs in
// to their providers.
package plugins

import (
	"context"

	"magpie/internal/agent"
	"magpie/internal/control"
	"magpie/internal/node"
	"magpie/internal/plugin/hooks"
	"magpie/internal/plugin/script"
	"magpie/internal/problem"
	"magpie/internal/store"
)

// Service is the operations on plugins and their sign-ins.
type Service struct {
	node      *node.Node
	rehearse  Rehearse
	providers Providers
	signIns   signInFlows
}

// New returns the service that works on n.
func New(n *node.Node, rehearse Rehearse, providers Providers) *Service {
	return &Service{node: n, rehearse: rehearse, providers: providers}
}

// Providers is what sign-ins need of the operations on providers.
type Providers interface {
	// ForgetAccount drops what other documents hold for a sign-in that is gone.
	ForgetAccount(providerID, id, name string) error
	// AdoptPlan adds the provider of a plan's preset if there is none, and asks it
	// for its models. It returns its id, and why its list could not be had.
	AdoptPlan(ctx context.Context, preset string) (id string, listError problem.Message, err error)
}

// Rehearse says what is wrong with a plugin's way of connecting its agent.
type Rehearse func(*store.Dir, *node.Snapshot, *agent.Descriptor) error

// Only the running gateway has its hooks' statistics.
const (
	asyncHooksQuery   control.Query[control.None, map[string]hooks.Status]  = "async-hooks"
	scriptStatusQuery control.Query[control.None, map[string]script.Status] = "scripts"
)

// Mount adds the running gateway's share of the work on plugins.
func (s *Service) Mount(server *node.Server) {
	asyncHooksQuery.Answer(server.Queries, func(ctx context.Context, _ control.None) (map[string]hooks.Status, error) {
		snapshot, _ := s.node.Snapshot(ctx) // the gateway always has one
		return snapshot.Hooks.Status(ctx)
	})
	scriptStatusQuery.Answer(server.Queries, func(ctx context.Context, _ control.None) (map[string]script.Status, error) {
		snapshot, _ := s.node.Snapshot(ctx) // the gateway always has one
		return snapshot.Scripts.Status(), nil
	})
	s.answerAuthors(server)
	replica{s}.followTeam(server)
	server.Go(s.tendPluginsHourly)
	server.Go(s.renewIdleSignIns)
	server.Go(s.checkInDaily)
	server.Go(s.tellOfSignIns)
	server.Go(func(ctx context.Context) {
		<-ctx.Done()
		s.EndSignIns()
	})
}

// EndSignIns cancels the sign-ins under way, and waits for them. Call it
// before the node is closed.
func (s *Service) EndSignIns() { s.signIns.close() }
