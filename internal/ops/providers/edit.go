package providers

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"

	"magpie/internal/catalog"
	"magpie/internal/format"
	"magpie/internal/problem"
	"magpie/internal/provider"
	"magpie/internal/store"
)

// NewProvider asks for a provider.
type NewProvider struct {
	// Name is a preset's id, or else the name of a custom provider.
	Name   string        `json:"name"`
	Fields []format.Pair `json:"fields,omitempty"`
	Key    NewKey        `json:"key,omitzero"`
	// AskKey, if set, is called for a key that was not given and may be wanted,
	// once all else has been checked.
	AskKey func(required bool) (string, error) `json:"-"`
}

// Added is the outcome of Add.
type Added struct {
	Info
	// ListError is why the vendor's model list could not be had.
	ListError problem.Message `json:"listError,omitzero"`
}

// firstListWait bounds how long adding a provider waits for the network.
const firstListWait = 8 * time.Second

// Add stores a provider and asks its vendor for its models. A preset
// added a second time gets the id <preset>-2.
func (s *Service) Add(ctx context.Context, in NewProvider) (*Added, error) {
	c, err := s.draftProvider(ctx, in)
	if err != nil {
		return nil, err
	}
	if err := in.getKey(c); err != nil {
		return nil, err
	}
	snapshot, err := s.node.Snapshot(ctx) // which has the plugins' providers too
	if err != nil {
		return nil, err
	}
	err = s.withStoredKey(c.ID, in.Key, func(key provider.Key) error {
		if key.Key != "" {
			c.SetKeys([]provider.Key{key})
		}
		return store.Update(s.node.Dir, provider.File, func(doc *provider.Document) error {
			for n := 2; (doc.Find(c.ID) != nil || snapshot.Provider(c.ID) != nil) && c.Preset != "" && !hasPair(in.Fields, "id"); n++ {
				c.ID = catalog.FindPreset(c.Preset).FirstID() + "-" + strconv.Itoa(n)
			}
			if err := claimProviderID(doc, c); err != nil {
				return err
			}
			doc.Providers = append(doc.Providers, c)
			return c.CheckTyped()
		})
	})
	if err != nil {
		return nil, err
	}
	added := &Added{ListError: s.fetchFirstList(ctx, c)}
	if err := s.node.Changed(ctx); err != nil {
		return nil, err
	}
	info, err := s.Get(ctx, c.ID)
	if err != nil {
		return nil, err
	}
	added.Info = *info
	return added, nil
}

// getKey asks for a key that may be wanted, and refuses to go on without one that is needed.
func (in *NewProvider) getKey(c *provider.Config) (err error) {
	preset := catalog.FindPreset(c.Preset)
	hasCloud := preset != nil && preset.Cloud != ""
	if in.Key.Secret == "" && in.AskKey != nil && (preset == nil || c.NeedsKey()) {
		if in.Key.Secret, err = in.AskKey(c.NeedsKey() && !hasCloud); err != nil {
			return err
		}
	}
	switch {
	case in.Key.Secret != "" || !c.NeedsKey():
		return nil
	case hasCloud:
		return problem.Invalid("key", "provider.needsKeyOrCloud", "%s needs one, or credentials=default to use the sign-in of its cloud's own tools", c.Preset)
	}
	return problem.Invalid("key", "provider.needsKey", "%s needs one", c.Preset)
}

// draftProvider makes and checks all of a new provider but its key.
func (s *Service) draftProvider(ctx context.Context, in NewProvider) (*provider.Config, error) {
	c := &provider.Config{ID: in.Name}
	switch {
	case catalog.FindPreset(in.Name) != nil:
		c.Preset = in.Name
		c.ID = catalog.FindPreset(in.Name).FirstID()
	case strings.ContainsFunc(in.Name, isOfNamesOnly):
		c.ID = idFromName(in.Name)
		c.Name = in.Name
	}
	if err := c.Set(in.Fields); err != nil {
		return nil, err
	}
	if c.Preset == "" && c.Bases == (catalog.Bases{}) {
		if err := pointToLogin(in.Name); err != nil {
			return nil, err
		}
		return nil, problem.Invalid("url", "provider.needsAddress", "%q is not one of `magpie presets`, so it needs an address: url=, responses=, anthropic= or gemini=", format.Clip(in.Name))
	}
	if err := c.CheckTyped(); err != nil {
		return nil, err
	}
	snapshot, err := s.node.Snapshot(ctx)
	if err != nil {
		return nil, err
	}
	if p := snapshot.Provider(c.ID); p != nil && (c.Preset == "" || hasPair(in.Fields, "id")) {
		return nil, providerIDTaken(c.ID)
	}
	return c, s.checkProviderLinks(ctx, c, in.Fields)
}

// isOfNamesOnly reports whether a character makes a text a name, and not an id or an address.
func isOfNamesOnly(r rune) bool { return r > unicode.MaxASCII || strings.ContainsRune(" '&(),!+", r) }

// idFromName turns "Ada's Lab" into "adas-lab".
func idFromName(name string) string {
	plain := strings.NewReplacer("'", "", "’", "").Replace(strings.ToLower(name))
	words := strings.FieldsFunc(plain, isOfNamesOnly)
	if len(words) == 0 { // as for a name in Chinese or Japanese
		return fmt.Sprintf("custom-%.2x", sha256.Sum256([]byte(name)))
	}
	return strings.Join(words, "-")
}

func hasPair(pairs []format.Pair, key string) bool {
	return slices.ContainsFunc(pairs, func(p format.Pair) bool { return p.Key == key })
}

func providerIDTaken(id string) error {
	return problem.Invalid("id", "provider.exists", "there is a provider %q already; change it with `magpie provider set %s`, or choose another id", id, id)
}

// claimProviderID refuses an id that another record has.
func claimProviderID(doc *provider.Document, c *provider.Config) error {
	for _, other := range doc.Providers {
		if other != nil && other != c && other.ID == c.ID {
			return providerIDTaken(c.ID)
		}
	}
	return nil
}

// updateProvider edits one provider's record and checks it, but leaves the
// call of changed to its caller. A plugin's provider gets a record on need.
// Other records are not checked, so that a bad one can be mended.
func (s *Service) updateProvider(ctx context.Context, id string, edit func(*provider.Document, *provider.Config) error) error {
	return store.Update(s.node.Dir, provider.File, func(doc *provider.Document) error {
		c := doc.Find(id)
		if c == nil {
			snapshot, err := s.node.Snapshot(ctx)
			if err != nil {
				return err
			}
			if _, err := needProvider(snapshot, id); err != nil {
				return err
			}
			c = &provider.Config{ID: id, Plugin: true}
			doc.Providers = append(doc.Providers, c)
		}
		if err := edit(doc, c); err != nil {
			return err
		}
		return c.CheckTyped()
	})
}

func (s *Service) editProvider(ctx context.Context, id string, edit func(*provider.Config) error) error {
	if err := s.updateProvider(ctx, id, func(_ *provider.Document, c *provider.Config) error { return edit(c) }); err != nil {
		return err
	}
	return s.node.Changed(ctx)
}

// Change is an edit of a provider. An empty value clears a field.
type Change struct {
	Fields []format.Pair `json:"fields,omitempty"`
	Key    NewKey        `json:"key,omitzero"` // replaces a key, if it has a secret
	// Account is the id of the key to replace. Without it, that is the first.
	Account string `json:"account,omitempty"`
}

// Changed is the outcome of Set.
type Changed struct {
	ID string // the provider's, which the change may have set
	// ListError is why the vendor's model list could not be had. The last one stays.
	ListError problem.Message
}

// Set applies a change, all of it or none.
func (s *Service) Set(ctx context.Context, id string, change Change) (Changed, error) {
	var (
		edited   *provider.Config
		replaced provider.Key
		newKeyID string
		lastList provider.List
	)
	lists, _ := store.Read[provider.Lists](s.node.Dir, provider.ListsFile) // the gateway warns of one that cannot be read
	err := s.withStoredKey(id, change.Key, func(key provider.Key) error {
		return s.updateProvider(ctx, id, func(doc *provider.Document, c *provider.Config) (err error) {
			edited = c
			lastList = lists.Of(c)
			if err := c.Set(change.Fields); err != nil {
				return err
			}
			if key.Key != "" {
				newKeyID = key.ID()
				if replaced, err = replaceKey(c, change.Account, key); err != nil {
					return err
				}
			}
			if err := s.checkProviderLinks(ctx, c, change.Fields); err != nil || c.ID == id {
				return err
			}
			return s.renameProvider(ctx, doc, c, id)
		})
	})
	if err != nil {
		return Changed{}, err
	}
	changed := Changed{ID: edited.ID}
	if err := s.followKey(id, replaced, newKeyID, change.Key.Name); err != nil {
		return changed, err
	}
	if edited.ID != id {
		if err := s.followers.Rename(ctx, provider.Renamer(id, edited.ID)); err != nil {
			return changed, problem.New("provider.renameNotFollowed", "%s is now %s, but not all that named it has followed: %w", id, edited.ID, err)
		}
	}
	if provider.MovesModels(change.Fields) {
		s.dropLessons(id)
		if lastList.Models != nil && edited.HasList() {
			err = s.saveLists(provider.Lists{edited.ID: lastList.MovedTo(edited)})
		}
	}
	if change.Key.Secret != "" || provider.MovesModels(change.Fields) {
		changed.ListError = s.fetchFirstList(ctx, edited)
	}
	return changed, errors.Join(err, s.node.Changed(ctx))
}

// followKey hands what was held to a replaced key, if there is one, to its successor.
func (s *Service) followKey(id string, replaced provider.Key, newID, newName string) error {
	if replaced.Key == "" {
		return nil
	}
	s.discardKeys(replaced)
	err := s.followers.MoveAccount(id, replaced.ID(), newID)
	if replaced.Name != "" && newName != "" && replaced.Name != newName {
		err = errors.Join(err, s.followers.MoveAccount(id, replaced.Name, newID))
	}
	if err != nil {
		return problem.New("provider.keyNotFollowed", "the key is replaced, but the gateway keys held to it have not followed: %w", err)
	}
	return nil
}

// Remove deletes a provider and its keys. What names it stays, and works again if it returns.
func (s *Service) Remove(ctx context.Context, id string) error {
	var keys []provider.Key
	var signsIn bool
	err := store.Update(s.node.Dir, provider.File, func(doc *provider.Document) error {
		c := doc.Find(id)
		if c == nil || c.Plugin {
			snapshot, err := s.node.Snapshot(ctx)
			if err != nil {
				return err
			}
			if p, err := needProvider(snapshot, id); p != nil {
				return problem.Invalid("id", "provider.servedByPlugin", "%s is served by the plugin %s; turn it off with `magpie provider off %s`, or remove the plugin", id, p.Plugin, id)
			} else if c == nil {
				return err
			}
		}
		keys = c.AllKeys()
		signsIn = c.SignsIn()
		doc.Providers = slices.DeleteFunc(doc.Providers, func(other *provider.Config) bool { return other == c })
		return nil
	})
	if err != nil {
		return err
	}
	s.discardKeys(keys...)
	s.dropLessons(id)
	if signsIn {
		err = s.signOutUnused()
	}
	return cmp.Or(err, s.saveLists(nil), s.node.Changed(ctx))
}

// putEntry sets an entry, or deletes it for a zero value.
func putEntry[V comparable](m *map[string]V, key string, value V) {
	var zero V
	if value == zero {
		delete(*m, key)
		return
	}
	if *m == nil {
		*m = map[string]V{}
	}
	(*m)[key] = value
}
