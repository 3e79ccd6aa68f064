package library

import (
	"context"
	"path/filepath"
	"slices"
	"strings"
	"unicode/utf8"

	"magpie/internal/agent"
	"magpie/internal/library"
	"magpie/internal/problem"
)

// Kind is one of the three kinds of thing in the Library.
type Kind string

// The kinds.
const (
	KindInstructions Kind = "instructions"
	KindMCP          Kind = "mcp"
	KindSkill        Kind = "skill"
)

func (k Kind) place(places agent.Library) string {
	return map[Kind]string{KindInstructions: places.Instructions, KindMCP: places.MCP, KindSkill: places.Skills}[k]
}

// audience checks a list of agents' ids, which may be just "all" or "none".
func (k Kind) audience(ids []string, targets []library.Target) (library.Audience, error) {
	switch strings.Join(ids, ",") {
	case "all":
		return nil, nil
	case "none", "":
		return library.Audience{}, nil
	}
	for _, id := range ids {
		if !slices.ContainsFunc(targets, func(t library.Target) bool { return t.Agent.ID == id && k.place(t.Agent.Library) != "" }) {
			return nil, problem.Invalid("agents", "library.agent", "%q is not an agent that takes this; `magpie ls --all` lists the agents", id)
		}
	}
	return slices.Compact(slices.Sorted(slices.Values(ids))), nil
}

// MaxInstructions is the most text that the Library's instructions may have.
const MaxInstructions = library.MaxInstructions

// SetInstructions replaces the Library's instructions; "" takes them away.
func (s *Service) SetInstructions(ctx context.Context, text string) (Outcome, error) {
	switch {
	case len(text) > MaxInstructions:
		return Outcome{}, problem.Invalid("text", "library.longText", "is longer than 1 MiB")
	case !utf8.ValidString(text) || strings.Contains(text, "\x00"):
		return Outcome{}, problem.Invalid("text", "library.notUTF8", "is not UTF-8; save the file in that encoding")
	}
	return s.editLibrary(ctx, func(*library.Library, []library.Target) error {
		return library.WriteInstructions(s.node.Dir, library.WithoutBlock(text))
	})
}

// NewSkill describes a skill to add.
type NewSkill struct {
	Folder string
	// Agents nil means all, or keeps those of the skill that is replaced.
	Agents []string
	// Replace lets it take the place of a skill of its name.
	Replace bool
}

// ErrSkillExists is what AddSkill's error is, if it needs Replace.
var ErrSkillExists = problem.New("library.skillExists", "the Library has a skill of that name already; --replace moves that to the backups")

// AddSkill copies a folder with a SKILL.md, here or in git, into the Library.
func (s *Service) AddSkill(ctx context.Context, in NewSkill) (name string, out Outcome, err error) {
	folder, done, err := s.fetchSkill(ctx, expandHome(in.Folder))
	if err != nil {
		return "", out, problem.At("folder", err)
	}
	defer done()
	if filepath.Base(folder) == "SKILL.md" {
		folder = filepath.Dir(folder)
	}
	if name, _, err = library.ReadSkill(folder); err != nil {
		return "", out, problem.At("folder", err)
	}
	if err := checkLibraryName(name); err != nil {
		return "", out, err
	}
	out, err = s.editLibrary(ctx, func(doc *library.Library, targets []library.Target) (err error) {
		audience, missing := libraryItem(doc, KindSkill, name)
		if missing == nil && !in.Replace {
			return ErrSkillExists
		}
		if missing != nil {
			doc.Skills = append(doc.Skills, library.Skill{Name: name})
			audience = &doc.Skills[len(doc.Skills)-1].Agents
		}
		if in.Agents != nil {
			if *audience, err = KindSkill.audience(in.Agents, targets); err != nil {
				return err
			}
		}
		return library.StoreSkill(s.node.Dir, name, folder)
	})
	return name, out, err
}

// libraryItem finds an item's list of agents.
func libraryItem(doc *library.Library, kind Kind, name string) (*library.Audience, error) {
	for i, item := range doc.Servers {
		if kind == KindMCP && item.Name == name {
			return &doc.Servers[i].Agents, nil
		}
	}
	for i, item := range doc.Skills {
		if kind == KindSkill && item.Name == name {
			return &doc.Skills[i].Agents, nil
		}
	}
	if kind == KindInstructions {
		return &doc.Instructions, nil
	}
	return nil, kind.missing(name)
}

func (k Kind) missing(name string) error {
	return problem.NotFound("library.unknown", "the Library has no %s %q; `magpie library` lists what it has", k, name)
}

// SetAgents says which agents get an item: their ids, "all" or "none".
// The instructions have no name.
func (s *Service) SetAgents(ctx context.Context, kind Kind, name string, agents []string) (Outcome, error) {
	return s.editLibrary(ctx, func(doc *library.Library, targets []library.Target) error {
		audience, err := libraryItem(doc, kind, name)
		if err == nil {
			*audience, err = kind.audience(agents, targets)
		}
		return err
	})
}

// Remove takes an item out of the Library and of every agent.
func (s *Service) Remove(ctx context.Context, kind Kind, name string) (Outcome, error) {
	return s.editLibrary(ctx, func(doc *library.Library, _ []library.Target) error {
		if _, err := libraryItem(doc, kind, name); err != nil {
			return err
		}
		switch kind {
		case KindInstructions:
			return library.WriteInstructions(s.node.Dir, "")
		case KindMCP:
			return serversOf(doc).Remove(name)
		case KindSkill:
			doc.Skills = slices.DeleteFunc(doc.Skills, func(item library.Skill) bool { return item.Name == name })
			return library.RetireSkill(s.node.Dir, name)
		}
		return nil
	})
}
