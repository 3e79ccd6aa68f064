// Package transfer moves a whole set-up to another home: it writes it as one
// encrypted file, and restores that.
package transfer

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"

	"github.com/go-json-experiment/json"

	"magpie/internal/control"
	"magpie/internal/node"
	"magpie/internal/problem"
	"magpie/internal/provider"
	"magpie/internal/store"
)

// Service is the operations that export and restore.
type Service struct {
	node  *node.Node
	areas Areas
}

// New returns the service that works on n.
func New(n *node.Node, areas Areas) *Service {
	return &Service{node: n, areas: areas}
}

var errNoPassphrase = problem.Invalid("passphrase", "transfer.noPassphrase", "cannot be empty")

// Exported describes an export that was written.
type Exported struct {
	File  string `json:"file"`
	Bytes int64  `json:"bytes"`
	// Warnings tell of keys that are not in it.
	Warnings []problem.Message `json:"warnings"`
}

// Export writes the set-up and the ledger to a file. It replaces an earlier
// export of that name, and no other file.
func (s *Service) Export(ctx context.Context, file, passphrase string) (*Exported, error) {
	if passphrase == "" {
		return nil, errNoPassphrase
	}
	file, err := filepath.Abs(file)
	if err != nil {
		return nil, err
	}
	if _, err := os.Lstat(file); err == nil && !IsExport(file) {
		return nil, problem.Invalid("file", "transfer.exists", "%s exists, and is not an export; choose another name", file)
	}
	partial, err := os.CreateTemp(filepath.Dir(file), ".magpie-export-*")
	if err != nil {
		return nil, problem.Invalid("file", "transfer.cannotWrite", "cannot write in %s: %w", filepath.Dir(file), errors.Unwrap(err))
	}
	defer os.Remove(partial.Name())
	exported := &Exported{File: file}
	err = s.pack(ctx, partial, passphrase, exported)
	exported.Bytes, _ = partial.Seek(0, io.SeekCurrent) // only to be shown
	if err := errors.Join(err, partial.Sync(), partial.Close()); err != nil {
		return nil, err
	}
	return exported, os.Rename(partial.Name(), file)
}

func (s *Service) pack(ctx context.Context, w io.Writer, passphrase string, exported *Exported) error {
	p, err := newPacker(w, passphrase)
	if err != nil {
		return err
	}
	if err := s.packSetUp(p); err != nil {
		return err
	}
	if err := s.packKeychain(p, exported); err != nil {
		return err
	}
	if err := s.packLedger(ctx, p); err != nil {
		return err
	}
	return p.Close()
}

func (s *Service) packSetUp(p *packer) error {
	dir := s.node.Dir
	names, err := setUpIn(dir)
	if err != nil {
		return err
	}
	for _, name := range append(names, formatName) {
		if err := packPart(p, dir, name); err != nil {
			return err
		}
	}
	return nil
}

func packPart(p *packer, dir *store.Dir, name string) error {
	if !dir.Shares(name) {
		return packTree(p, name, dir.Path(name))
	}
	data, err := dir.ReadBytes(name)
	if err != nil {
		return err
	}
	return p.addBytes(name, data)
}

// packTree adds a file, or all the files of a folder. It may itself be a link.
func packTree(p *packer, name, source string) error {
	if info, err := os.Stat(source); err != nil || !info.IsDir() {
		return p.addFile(name, source)
	}
	return fs.WalkDir(os.DirFS(source), ".", func(inner string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		return p.addFile(path.Join(name, inner), filepath.Join(source, inner))
	})
}

// packKeychain adds the keys that are kept in the OS keychain, by entry.
func (s *Service) packKeychain(p *packer, exported *Exported) error {
	doc, err := provider.Load(s.node.Dir)
	if err != nil {
		return err
	}
	entries := map[string]string{}
	for _, c := range doc.Providers {
		for _, key := range c.AllKeys() {
			entry := key.KeychainEntry(c.ID)
			switch secret, err := s.node.Vault.Reveal(c.ID, key); {
			case key.InEnvironment():
				exported.Warnings = append(exported.Warnings, problem.Say("transfer.variable", "the key of %s is %s, which the other machine must set too", c.ID, key.Key))
			case err != nil:
				exported.Warnings = append(exported.Warnings, problem.Say("transfer.keyLeft", "a key is not in the export: %v", err))
			case entry != "":
				entries[entry] = secret
			}
		}
	}
	data, err := json.Marshal(entries, json.Deterministic(true))
	if err != nil {
		return err
	}
	return p.addBytes(keychainName, data)
}

func (s *Service) packLedger(ctx context.Context, p *packer) error {
	scratch, err := os.MkdirTemp(s.node.Dir.StatePath(), ".export-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(scratch)
	copied := filepath.Join(scratch, ledgerName)
	if err := s.copyLedger(ctx, copied); err != nil {
		return err
	}
	return p.addFile(ledgerName, copied)
}

func (s *Service) copyLedger(ctx context.Context, target string) error {
	_, err := node.FlushUsage.Ask(ctx, s.node.Control, control.None{})
	if err != nil && !errors.Is(err, control.ErrNoGateway) {
		return err
	}
	return s.node.Ledger.CopyTo(ctx, target)
}
