package host

import (
	"errors"
	"fmt"
	"maps"
	"sync"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"magpie/internal/store"
)

// A vendor that issues a token has usually spent the old one, so a token that cannot
// be written, as on a full disk, is not dropped. It is pending: this process uses it
// as if it were saved, and tries to save it until it is. Marks are kept likewise, or
// a refused token would be offered again with every request.

// pending is what is still to be written, by account.
type pending struct {
	mu    sync.Mutex // also orders this process's writes and readings of the two files
	auths map[string]pendingAuth
	marks map[string]mark
	retry *time.Timer // nil unless a try is to come
}

type pendingAuth struct {
	auth     jsontext.Value
	replaces credential // what the file holds in its place
	unlock   func()     // of the lock that tells other processes so; nil if it was not to be had
}

var errPendingElsewhere = errors.New("another magpie has renewed this sign-in, and cannot save it yet; is the disk full, or the database down?")

func pendingLock(key string) string { return "pending-" + key }

// overlayAuths puts the pending sign-ins in a document that was just read. One whose
// account has meanwhile been signed out, or in again, is dropped.
func (p *pending) overlayAuths(auths authDocument) {
	for key, waiting := range p.auths {
		if auths[key] != nil && readCredential(auths[key]).secrets() == waiting.replaces.secrets() {
			auths[key] = waiting.auth
		} else {
			p.dropAuth(key)
		}
	}
}

func (p *pending) dropAuth(key string) {
	if unlock := p.auths[key].unlock; unlock != nil {
		unlock()
	}
	delete(p.auths, key)
}

// writeAuths edits the file of sign-ins, and saves the pending ones along with the
// edit. The caller holds pending.mu.
func (s *signIns) writeAuths(edit func(authDocument) error) error {
	err := store.Update(s.dir, authFile, func(doc *authDocument) error {
		if *doc == nil {
			*doc = authDocument{}
		}
		s.pending.overlayAuths(*doc)
		return edit(*doc)
	})
	if err == nil {
		for key := range s.pending.auths {
			s.pending.dropAuth(key)
		}
	}
	return err
}

// editAuths changes the sign-ins on disk, or fails.
func (s *signIns) editAuths(edit func(authDocument) error) error {
	s.pending.mu.Lock()
	defer s.pending.mu.Unlock()
	if err := s.writeAuths(edit); err != nil {
		return err
	}
	return s.read()
}

// renewAuths is editAuths for new tokens of existing accounts, which are pending if
// the disk refuses them. edit may run twice.
func (s *signIns) renewAuths(edit func(authDocument) error) error {
	s.pending.mu.Lock()
	defer s.pending.mu.Unlock()
	writeErr := s.writeAuths(edit)
	if writeErr == nil {
		return s.read()
	}
	_ = s.read() // if the file cannot be read either, the copy from before stands in
	current := *s.byKey.Load()
	auths := authDocument{}
	for key, in := range current {
		if in.auth != nil {
			auths[key] = in.auth
		}
	}
	accounts := len(auths)
	if err := edit(auths); err != nil {
		return err
	}
	if len(auths) != accounts {
		return writeErr
	}
	for key, auth := range auths {
		if string(auth) != string(current[key].auth) {
			s.keepAuth(current[key], auth)
			s.log.Warn("a renewed sign-in cannot be saved, and is kept in memory until it can", "account", key, "error", writeErr)
		}
	}
	s.publish(auths, s.currentMarks())
	return nil
}

func (s *signIns) keepAuth(old *signIn, auth jsontext.Value) {
	waiting, found := s.pending.auths[old.key]
	if !found {
		waiting.replaces = old.credential
		waiting.unlock, _ = s.dir.TryLockTeam(pendingLock(old.key))
	}
	waiting.auth = auth
	s.pending.auths[old.key] = waiting
	s.retryLater()
}

// lockPending keeps this process from sending a refresh token that another has spent:
// some vendors then revoke the new one too. The lock is taken before the renewal, since
// whatever keeps the token from being saved may keep a lock from being taken. unlock
// leaves it held if the token is pending by then, and must be called whatever the error.
func (s *signIns) lockPending(key string) (unlock func(), err error) {
	s.pending.mu.Lock()
	defer s.pending.mu.Unlock()
	if s.pending.auths[key].unlock != nil {
		return func() {}, nil
	}
	release, err := s.dir.TryLockTeam(pendingLock(key))
	switch {
	case errors.Is(err, store.ErrLocked):
		return func() {}, errPendingElsewhere
	case errors.Is(err, store.ErrUnavailable):
		return func() {}, err
	case err != nil: // a disk with no room for the lock's file must not stop the renewal
		return func() {}, nil
	}
	return func() {
		s.pending.mu.Lock()
		defer s.pending.mu.Unlock()
		if waiting, found := s.pending.auths[key]; found {
			waiting.unlock = release
			s.pending.auths[key] = waiting
		} else {
			release()
		}
	}, nil
}

func (s *signIns) currentMarks() map[string]mark {
	marks := map[string]mark{}
	for key, in := range *s.byKey.Load() {
		marks[key] = in.mark
	}
	return marks
}

// writeMarks edits the file of marks, and saves the pending ones along with the
// edit. The caller holds pending.mu.
func (s *signIns) writeMarks(edit func(map[string]mark)) error {
	err := store.Update(s.dir, marksFile, func(doc *marksDocument) error {
		marks := map[string]mark{}
		maps.Copy(marks, doc.Accounts)
		maps.Copy(marks, s.pending.marks)
		edit(marks)
		maps.DeleteFunc(marks, func(_ string, m mark) bool { return m == mark{} })
		if !maps.Equal(marks, doc.Accounts) {
			doc.Version = 1
			doc.Accounts = marks
		}
		return nil
	})
	if err == nil {
		clear(s.pending.marks)
	}
	return err
}

func (s *signIns) retryLater() {
	if s.pending.retry == nil {
		s.pending.retry = time.AfterFunc(s.retryWait, func() { _ = s.savePending(true) })
	}
}

// savePending tries to write what is pending, and with again goes on trying. Its
// error is about the sign-ins alone, since a lost mark costs only one refusal.
func (s *signIns) savePending(again bool) error {
	s.pending.mu.Lock()
	defer s.pending.mu.Unlock()
	if s.pending.retry == nil {
		return nil
	}
	s.pending.retry.Stop()
	s.pending.retry = nil

	var err error
	if len(s.pending.auths) > 0 {
		if err = s.writeAuths(func(authDocument) error { return nil }); err == nil {
			s.log.Info("the renewed sign-ins are saved now")
		}
	}
	if len(s.pending.marks) > 0 {
		_ = s.writeMarks(func(map[string]mark) {})
	}
	if again && len(s.pending.auths)+len(s.pending.marks) > 0 {
		s.retryLater()
	}
	return err
}

// close makes a last try at what is pending.
func (s *signIns) close() error {
	err := s.savePending(false)
	if err == nil {
		return nil
	}
	s.pending.mu.Lock()
	defer s.pending.mu.Unlock()
	for key := range s.pending.auths {
		s.log.Error("a renewed sign-in was never saved, so it may need signing in again", "account", key, "error", err)
		s.pending.dropAuth(key)
	}
	return fmt.Errorf("save a renewed sign-in: %w", err)
}
