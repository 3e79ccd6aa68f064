package confedit

import (
	"slices"

	"github.com/go-json-experiment/json/jsontext"
)

// apply stages one owner's edits to a file.
func (f *file) apply(owner string, edits []Edit, overwrite bool) error {
	f.staged = true
	for _, c := range slices.Backward(f.record.Claims) {
		stays := slices.ContainsFunc(edits, func(e Edit) bool { return e.equal(c.Key) })
		if c.ownedBy(owner) && !stays && !f.leaving[c] {
			if err := f.release(c, owner); err != nil {
				return err
			}
		}
	}
	for _, edit := range edits {
		if err := f.claim(owner, edit, overwrite); err != nil {
			return err
		}
	}
	return f.prune()
}

// claim sets a key, keeping what it holds unless that is our own value.
func (f *file) claim(owner string, edit Edit, overwrite bool) error {
	if edit.Shorthand && overwrite {
		if err := f.spellOut(edit.Path); err != nil {
			return err
		}
	}
	held := f.doc.read(edit.Key)
	i := slices.IndexFunc(f.record.Claims, func(c *claim) bool { return c.Key.equal(edit.Key) })
	if i < 0 && edit.Seed && held != nil {
		return nil
	}
	if i < 0 {
		i = len(f.record.Claims)
		f.record.Claims = append(f.record.Claims, &claim{Key: edit.Key, Before: held})
	}
	c := f.record.Claims[i]
	if f.leaving[c] {
		c.Owners = nil
		delete(f.leaving, c)
	}
	if !c.ownedBy(owner) {
		c.Owners = append(c.Owners, owner)
	}
	before := f.sum(held)
	wasOurs := c.Ours != nil && c.holds(before)
	changedByHand := c.Ours != nil && !slices.Contains(c.Ours, before)
	if changedByHand && (!overwrite || edit.Seed && held != nil) {
		return nil
	}
	if edit.Value != nil {
		f.noteParents(edit.Key)
	}
	after, err := f.put(edit, before)
	if err != nil {
		return err
	}
	switch {
	case wasOurs && before != after:
		c.Ours = []string{before, after}
	case !wasOurs && before != after && held != nil:
		c.Before = held
		c.Ours = []string{after}
	default: // a key that somebody took out keeps its first value for the way back
		c.Ours = []string{after}
	}
	c.Secret = edit.Secret
	c.Anchor = edit.Anchor
	c.Seed = edit.Seed
	c.Required = edit.Required
	return nil
}

// put makes an edit, and returns the digest of what its key then holds.
func (f *file) put(edit Edit, before string) (after string, err error) {
	// Only JSON is sure to give a value back as it was put. That spares reading a long one again.
	if f.doc.format != JSON || edit.isList() || edit.Value == nil {
		err = f.doc.Apply(edit)
		return f.sum(f.doc.read(edit.Key)), err
	}
	to := Original{Value: edit.Value}
	after = f.sum(&to)
	if after == before {
		return after, nil
	}
	if err := f.doc.Apply(edit); err != nil {
		return "", err
	}
	f.sums = append(f.sums, summed{f.doc.Get(edit.Path), after})
	return after, nil
}

// release takes a key back from its owner.
func (f *file) release(c *claim, owner string) error {
	if len(c.Owners) > 1 {
		c.Owners = slices.DeleteFunc(c.Owners, func(other string) bool { return other == owner })
		return nil
	}
	f.leaving[c] = true
	held := f.doc.read(c.Key)
	if !f.exists || !c.holds(f.sum(held)) {
		// Whatever took a secret's place is likely a secret too.
		f.staysPrivate = f.staysPrivate || c.Secret && held != nil
		return nil
	}
	if c.Anchor {
		f.unanchored = append(f.unanchored, c.Key.Path[:len(c.Key.Path)-1])
	}
	if c.Before == nil && c.Required != nil && !f.untouched() {
		return f.doc.write(c.Key, &Original{Value: c.Required})
	}
	return f.doc.write(c.Key, c.Before)
}

// noteParents records the objects, or the list, that setting key will make.
func (f *file) noteParents(key Key) {
	deepest := len(key.Path) - 1
	if key.isList() {
		deepest++
	}
	for n := 1; n <= deepest; n++ {
		path := key.Path[:n]
		known := slices.ContainsFunc(f.record.Parents, func(p parent) bool { return slices.Equal(p.Path, path) })
		if kind := f.doc.syntax.kind(path); !known && (kind == 0 || kind == 'n') {
			f.record.Parents = append(f.record.Parents, parent{path, f.doc.read(Key{Path: path})})
		}
	}
}

// spellOut turns a string that stands in place of a key's object into that object.
func (f *file) spellOut(path Path) error {
	last := len(path) - 1
	outer := path[:last]
	if f.doc.syntax.kind(outer) != '"' {
		return nil
	}
	short := f.doc.read(Key{Path: outer})
	f.record.Parents = slices.DeleteFunc(f.record.Parents, func(p parent) bool { return slices.Equal(p.Path, outer) })
	f.record.Parents = append(f.record.Parents, parent{outer, short})
	return f.doc.Set(outer, nest(path[last:], short.Value))
}

// saysNoMore reports whether an object holds nothing but the string that it was spelled out from.
func (p parent) saysNoMore(object jsontext.Value) bool {
	short := p.Before.value()
	if short.Kind() != '"' || object.Kind() != '{' {
		return false
	}
	for _, value := range Members(object) {
		if !Equal(value, short) {
			return false
		}
	}
	return true
}

// prune takes out the parents we made that no longer hold anything.
func (f *file) prune() error {
	for _, p := range slices.Backward(f.record.Parents) {
		held := f.doc.Get(p.Path)
		if held == nil || f.claimedWithin(p.Path) {
			continue
		}
		text := string(canonical(held))
		unanchored := slices.ContainsFunc(f.unanchored, func(path Path) bool { return slices.Equal(path, p.Path) })
		if unanchored || text == "{}" || text == "[]" || text == "null" || p.saysNoMore(held) {
			if err := f.doc.write(Key{Path: p.Path}, p.Before); err != nil {
				return err
			}
		}
	}
	return nil
}

func (f *file) claimedWithin(path Path) bool {
	return f.anyClaim(func(c *claim) bool { return c.Key.Path.Within(path) })
}

// anyClaim looks among the claims that stay.
func (f *file) anyClaim(match func(*claim) bool) bool {
	return slices.ContainsFunc(f.record.Claims, func(c *claim) bool { return !f.leaving[c] && match(c) })
}

// forget drops from the record what the file, now written, no longer holds.
func (f *file) forget() {
	r := f.record
	r.Claims = slices.DeleteFunc(r.Claims, func(c *claim) bool { return f.leaving[c] })
	r.Parents = slices.DeleteFunc(r.Parents, func(p parent) bool { return !f.claimedWithin(p.Path) })
	if !f.holdsSecret() {
		r.Mode = 0
	}
}

func (f *file) holdsSecret() bool { return f.anyClaim(func(c *claim) bool { return c.Secret }) }
