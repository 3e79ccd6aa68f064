package transfer

import (
	"context"
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json"

	"magpie/internal/access"
	"magpie/internal/agent"
	"magpie/internal/control"
	"magpie/internal/library"
	"magpie/internal/node"
	"magpie/internal/plugin"
	"magpie/internal/problem"
	"magpie/internal/provider"
	"magpie/internal/settings"
	"magpie/internal/store"
)

// Areas is what a restore needs of the other services.
type Areas struct {
	DisconnectAgents func(context.Context) error
	ConnectAgent     func(ctx context.Context, id string) error // refuses one that this machine lacks
	InstallPlugin    func(ctx context.Context, spec string) error
	SyncLibrary      func(context.Context) (library.Outcome, error)
}

// A running gateway remembers ids of its ledger, so only it may replace that.
const replaceLedgerQuery control.Query[string, control.None] = "replace-ledger"

// Mount adds the running gateway's share of a restore.
func (s *Service) Mount(server *node.Server) {
	replaceLedgerQuery.Answer(server.Queries, s.replaceLedger)
}

func (s *Service) replaceLedger(ctx context.Context, file string) (control.None, error) {
	return control.None{}, s.node.Ledger.Replace(ctx, file)
}

// ErrHasSetUp refuses a restore over a set-up, unless that is to be replaced.
var ErrHasSetUp = problem.New("transfer.hasSetUp", "this home has a set-up already; --replace moves it to the backups and restores the export in its place")

// Restored is what a restore did.
type Restored struct {
	Providers []string `json:"providers"`
	Agents    []string `json:"agents"` // those that are connected
	// Backup is the folder with what was here before.
	Backup   string            `json:"backup"`
	Warnings []problem.Message `json:"warnings"`
}

func (r *Restored) warn(about string, err error) {
	if err != nil {
		r.Warnings = append(r.Warnings, problem.Say("transfer.notRestored", "%s: %v", about, err))
	}
}

// HasSetUp reports whether a restore would replace anything that the user has made.
func (s *Service) HasSetUp() bool {
	ring, _ := access.ReadKeyring(s.node.Dir) // the restore reports one that cannot be read
	documents := []string{provider.File, plugin.File, library.File, agent.StateFile, settings.File}
	return len(ring.Keys) > 0 || slices.ContainsFunc(documents, func(name string) bool { return has(s.node.Dir, name) })
}

// Restore makes an export this home's set-up and ledger, installs its plugins
// and connects its agents. Nothing changes unless the export opens whole.
func (s *Service) Restore(ctx context.Context, file, passphrase string, replace bool) (*Restored, error) {
	dir := s.node.Dir
	unlock, err := dir.LockTeam(ctx, "import")
	if err != nil {
		return nil, err
	}
	defer unlock()
	if s.HasSetUp() && !replace {
		return nil, ErrHasSetUp
	}
	scratch, err := os.MkdirTemp(dir.Path(), ".restore-")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(scratch)
	staged, err := openExport(file, passphrase, scratch)
	if err != nil {
		return nil, err
	}
	connected, err := s.fitToMachine(staged)
	if err != nil {
		return nil, err
	}

	ctx = context.WithoutCancel(ctx) // half a restore is of no use
	restored := new(Restored)
	if restored.Backup, err = s.backUp(ctx); err != nil {
		return nil, err
	}
	if err := s.putInPlace(ctx, staged); err != nil {
		return nil, problem.New("transfer.cutShort", "the restore was cut short, and what was here before is in %s: %w", restored.Backup, err)
	}
	s.restoreKeychain(staged, restored)
	return restored, s.bringUp(ctx, connected, restored)
}

func openExport(file, passphrase, scratch string) (*store.Dir, error) {
	if err := unpack(file, passphrase, scratch); err != nil {
		return nil, err
	}
	for _, name := range []string{formatName, ledgerName} {
		if _, err := os.Stat(filepath.Join(scratch, name)); err != nil {
			return nil, problem.New("transfer.notExport", "%s is encrypted with age, but is no export of magpie's", file)
		}
	}
	return store.Open(scratch) // which refuses the format of a later release
}

// fitToMachine takes the other machine's paths and keys out of the staged
// documents, and returns the agents that were connected there.
func (s *Service) fitToMachine(staged *store.Dir) (connected []string, err error) {
	keys, keysErr := access.ReadKeyring(s.node.Dir)
	held, libraryErr := store.Read[library.Library](s.node.Dir, library.File)
	if err := errors.Join(keysErr, libraryErr); err != nil {
		return nil, err
	}
	keysErr = store.Update(staged, access.KeyringFile, func(ring *access.Keyring) error {
		ring.Owner = keys.Owner
		if s.node.Dir.InTeam() { // this machine's own file has it
			ring.Owner = ""
		}
		ring.Agents = nil
		return nil
	})
	libraryErr = store.Update(staged, library.File, func(doc *library.Library) error {
		doc.Places = held.Places
		return nil
	})
	agentsErr := store.Update(staged, agent.StateFile, func(state *agent.State) error {
		for _, id := range slices.Sorted(maps.Keys(state.Agents)) {
			choice := state.Agents[id].Choice
			if choice.Connected {
				connected = append(connected, id)
			}
			choice.Connected = false
			state.Agents[id] = agent.Entry{Choice: choice}
		}
		state.Projects = nil
		return nil
	})
	return connected, errors.Join(keysErr, libraryErr, agentsErr, movePlanPlugins(staged))
}

// movePlanPlugins points the plugins that lay in the other config folder to whichever lists them.
func movePlanPlugins(staged *store.Dir) error {
	files, _ := os.ReadDir(staged.Path(plugin.PlansFolder)) // most exports have none
	return plugin.Update(staged, func(doc *plugin.Document) error {
		for _, file := range files {
			for i, entry := range doc.Plugins {
				if strings.HasSuffix(strings.ReplaceAll(entry.Spec, `\`, "/"), "/"+plugin.PlansFolder+"/"+file.Name()) {
					doc.Plugins[i].Spec = "./" + plugin.PlansFolder + "/" + file.Name()
				}
			}
		}
		return nil
	})
}

// backUp copies this home's set-up and ledger to a new folder.
func (s *Service) backUp(ctx context.Context) (folder string, err error) {
	dir := s.node.Dir
	if err := os.MkdirAll(dir.Path("backups"), 0o700); err != nil {
		return "", err
	}
	if folder, err = os.MkdirTemp(dir.Path("backups"), "before-restore-"+time.Now().Format(time.DateOnly)+"-"); err != nil {
		return "", err
	}
	backup, err := store.Open(folder)
	if err != nil {
		return "", err
	}
	names, err := setUpIn(dir)
	for _, name := range names {
		err = errors.Join(err, copyPart(dir, backup, name))
	}
	return folder, errors.Join(err, s.copyLedger(ctx, filepath.Join(folder, ledgerName)))
}

func (s *Service) putInPlace(ctx context.Context, staged *store.Dir) error {
	dir := s.node.Dir
	// First, since it refuses the ledger of a later release.
	if _, err := replaceLedgerQuery.AskOr(ctx, s.node.Control, staged.Path(ledgerName), s.replaceLedger); err != nil {
		return err
	}
	if err := s.areas.DisconnectAgents(ctx); err != nil {
		return err
	}
	incoming, err := setUpIn(staged)
	present, presentErr := setUpIn(dir)
	if err := errors.Join(err, presentErr); err != nil {
		return err
	}
	for _, name := range present {
		if !slices.Contains(incoming, name) {
			err = errors.Join(err, removePart(dir, name))
		}
	}
	for _, name := range incoming {
		err = errors.Join(err, copyPart(staged, dir, name))
	}
	return err
}

func (s *Service) restoreKeychain(staged *store.Dir, restored *Restored) {
	var entries map[string]string
	data, err := os.ReadFile(staged.Path(keychainName))
	if err == nil && json.Unmarshal(data, &entries) != nil {
		err = fs.ErrInvalid // the decoder's words could quote a key
	}
	restored.warn(keychainName, err)
	for _, entry := range slices.Sorted(maps.Keys(entries)) {
		restored.warn(entry, s.node.Vault.KeepAt(entry, entries[entry]))
	}
}

// bringUp does on this machine what the documents describe. What fails of that is a warning.
func (s *Service) bringUp(ctx context.Context, connected []string, restored *Restored) error {
	if err := s.node.Refresh(ctx); err != nil {
		return err
	}
	plugins, err := plugin.List(s.node.Dir)
	restored.warn(plugin.File, err)
	for _, p := range plugins {
		if !p.Off {
			restored.warn(p.Short, s.areas.InstallPlugin(ctx, p.Spec))
		}
	}
	if err := s.node.Changed(ctx); err != nil {
		return err
	}
	synced, err := s.areas.SyncLibrary(ctx)
	restored.warn(library.File, err)
	for _, failure := range synced.Problems {
		restored.warn(failure.Agent, failure.Reason.Err())
	}
	for _, id := range connected {
		err := s.areas.ConnectAgent(ctx, id)
		restored.warn(id, err)
		if err == nil {
			restored.Agents = append(restored.Agents, id)
		}
	}
	snapshot, judge, err := s.node.Health(ctx)
	if err != nil {
		return err
	}
	for _, p := range snapshot.Providers {
		restored.Providers = append(restored.Providers, p.ID)
		if report := judge.Provider(p); report.Troubled() {
			restored.Warnings = append(restored.Warnings, report.Reason)
		}
	}
	return nil
}
