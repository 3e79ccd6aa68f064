package host

import (
	"cmp"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"magpie/internal/problem"
)

// change is a sign-in to save. With no Auth, it is one to remove.
type change struct {
	Provider  string         `json:"provider"`
	Key       string         `json:"key"`      // the account in scope, if there is one
	Revision  uint64         `json:"revision"` // of the sign-in that the call last read
	Auth      jsontext.Value `json:"auth"`
	SigningIn bool           `json:"signingIn"` // with no Key, it may be a new account

	renews string // see Dialogue.Finish
}

// save writes a change, and returns the account's key once it is on disk.
func (h *Host) save(c change) (key string, err error) { return h.saveWith(h.signIns.editAuths, c) }

func (h *Host) saveWith(editAuths func(func(authDocument) error) error, c change) (key string, err error) {
	var old credential
	fresh := readCredential(c.Auth)
	err = editAuths(func(auths authDocument) (err error) {
		key = cmp.Or(c.Key, keyFor(auths, c, fresh))
		old = readCredential(auths[key])
		switch _, present := auths[key]; {
		case c.Auth == nil:
			delete(auths, key)
		case c.Key == "":
			auths[key] = c.Auth
		case present: // an account signed out meanwhile stays so
			auths[key], err = h.signIns.get(key).afterSave(auths[key], c)
			fresh = readCredential(auths[key])
		}
		return err
	})
	if err != nil {
		return "", problem.New("signIn.notSaved", "save the sign-in: %w", err)
	}
	if fresh.secrets() != old.secrets() {
		h.signIns.lockOf(key).tokenSaved()
	}
	h.mirrorToPi(key)
	return key, nil
}

// afterSave returns what to keep when a call saves a sign-in that it may have
// read long ago: a spent token must not return, nor an account whose key has
// since gone to someone else.
func (in *signIn) afterSave(current jsontext.Value, c change) (jsontext.Value, error) {
	now := readCredential(current)
	fresh := readCredential(c.Auth)
	changed := c.Revision != in.revision || now != in.credential
	past := append([]credential{in.credential}, in.former...)
	if changed && fresh.isOther(now) && slices.ContainsFunc(past, fresh.sameAccount) {
		return current, nil
	}
	isCopy := func(old credential) bool { return old.secrets() == fresh.secrets() }
	if fresh.kind != "oauth" || now.kind != "oauth" || isCopy(now) || !slices.ContainsFunc(past, isCopy) {
		return c.Auth, nil
	}
	var token map[string]jsontext.Value
	if err := json.Unmarshal(current, &token, lenient); err != nil {
		return nil, err
	}
	maps.DeleteFunc(token, func(name string, _ jsontext.Value) bool {
		return name != "refresh" && name != "access" && name != "expires"
	})
	return overlaid(c.Auth, token)
}

func overlaid(auth jsontext.Value, over map[string]jsontext.Value) (jsontext.Value, error) {
	var fields map[string]jsontext.Value
	if err := json.Unmarshal(auth, &fields, lenient); err != nil {
		return nil, err
	}
	maps.Copy(fields, over)
	return json.Marshal(fields, json.Deterministic(true), lenient)
}

// saveFromPlugin is save for client.auth.set, which says nothing of the mark.
func (h *Host) saveFromPlugin(c change) (key string, err error) {
	wasExpired := h.signIns.get(c.Key).mark.Expired
	editAuths := h.signIns.renewAuths
	if c.SigningIn { // the user is told of a failure, and can sign in again
		editAuths = h.signIns.editAuths
	}
	if key, err = h.saveWith(editAuths, c); err != nil || !wasExpired || c.Auth == nil {
		return key, err
	}
	return key, h.signIns.editMark(key, h.signIns.get(key).credential, func(m *mark) { m.Expired = true })
}

// keyFor places a sign-in that names no account.
func keyFor(auths authDocument, c change, fresh credential) string {
	var last uint64
	for _, key := range slices.Sorted(maps.Keys(auths)) {
		if providerOf(key) != c.Provider {
			continue
		}
		if fresh.sameAccount(readCredential(auths[key])) {
			return key
		}
		suffix, _ := strconv.ParseUint(strings.TrimPrefix(key, c.Provider+"#"), 16, 32)
		last = max(last, suffix)
	}
	if old, present := auths[c.renews]; present && providerOf(c.renews) == c.Provider && !fresh.isOther(readCredential(old)) {
		return c.renews
	}
	if first, taken := auths[c.Provider]; !taken || !c.SigningIn && !fresh.isOther(readCredential(first)) {
		return c.Provider
	}
	// Rising, so that keys sort as accounts were added; random, so that a new
	// account does not inherit the settings of one that was signed out.
	return fmt.Sprintf("%s#%06x", c.Provider, last+1+rand.Uint64N(0x4000))
}

// Pretend saves a sign-in that no vendor issued, for a plugin that is tried against a stand-in.
func (h *Host) Pretend(provider string, auth jsontext.Value) error {
	_, err := h.save(change{Provider: provider, Auth: auth, SigningIn: true})
	return err
}

// SignOut forgets an account, its mark and its model list. It needs no process.
func (h *Host) SignOut(key string) error {
	if _, err := h.save(change{Key: key}); err != nil {
		return err
	}
	if err := h.signIns.editMark(key, credential{}, func(*mark) {}); err != nil {
		return err
	}
	return h.editListing(func(l *Listing) {
		if p := l.Provider(providerOf(key)); p != nil {
			delete(p.Accounts, key)
		}
	})
}

// Values of X-Magpie-Sign-In. Any other leaves the mark as it is.
const (
	signInExpired = "expired"
	signInRenewed = "renewed"
	signInKept    = "kept"
	// signInRefused is no value of the header. It stands for a 401 without one.
	signInRefused = "401"
)

// verdict is what a call showed of the sign-in that it used.
type verdict struct {
	SignIn   string `json:"signIn"`
	Revision uint64 `json:"revision"`
}

// judge sets or clears an account's mark. It touches the disk only to change it.
func (h *Host) judge(key string, v verdict) {
	expired := v.SignIn == signInExpired
	if !expired && v.SignIn != signInRenewed || h.signIns.get(key).mark.Expired == expired {
		return
	}
	// Another process may have replaced the token that was refused.
	err := h.signIns.reload()
	if in := h.signIns.get(key); err == nil && in.revision == v.Revision {
		err = h.signIns.editMark(key, in.credential, func(m *mark) { m.Expired = expired })
	}
	if err != nil {
		h.Log.Warn("a sign-in was not marked", "account", key, "error", err)
	}
}
