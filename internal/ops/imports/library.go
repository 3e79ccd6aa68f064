package imports

import (
	"context"
	"maps"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"magpie/internal/foreign"
	"magpie/internal/format"
	"magpie/internal/library"
	"magpie/internal/problem"
	"magpie/internal/secret"
	"magpie/internal/store"
)

// libraryPlan works out the MCP servers, skills and instructions to add.
type libraryPlan struct {
	found *Found
	dir   *store.Dir

	servers map[*Item]library.Server
	skills  map[*Item]string // their folders
	texts   map[*Item]*text
}

// text is instructions, and the agents that have them in their own file.
type text struct {
	content string
	agents  []string
}

func (p *libraryPlan) make(setup *foreign.Setup) error {
	doc, err := store.Read[library.Library](p.dir, library.File)
	if err != nil {
		return err
	}
	held, err := library.ReadInstructions(p.dir)
	if err != nil {
		return err
	}
	p.makeServers(setup.Servers, doc.Servers)
	p.makeSkills(setup.Skills, doc.Skills)
	p.makeTexts(setup.Instructions, held, doc.Instructions)
	return nil
}

func (p *libraryPlan) addItem(kind Kind, name string, have bool) *Item {
	item := newItem(kind, name, StateNew)
	if have {
		item.State = StateHave
	}
	p.found.Items = append(p.found.Items, item)
	return item
}

func (p *libraryPlan) makeServers(servers []foreign.Server, stored []library.Server) {
	p.servers = map[*Item]library.Server{}
	byName := map[string]*Item{}
	for _, s := range servers {
		name := s.Name
		if library.CheckName(name) != nil {
			s.Name = slug(name)
		}
		if err := library.CheckName(s.Name); err != nil {
			p.found.skip(s.Source, name, err)
			continue
		}
		item := byName[s.Name]
		first, known := p.servers[item]
		if i := slices.IndexFunc(stored, func(held library.Server) bool { return held.Name == s.Name }); i >= 0 {
			first = stored[i]
			known = true
		}
		if known && !sameServer(first, s.Server) {
			p.found.skip(s.Source, name, errNameTaken)
			continue
		}
		if item == nil {
			item = p.addItem(KindMCP, s.Name, known)
			item.Detail = describeServer(s.Server)
			byName[s.Name] = item
			p.servers[item] = s.Server
		}
		item.From = addNew(item.From, s.Source)
	}
}

func sameServer(a, b library.Server) bool {
	return a.URL == b.URL && a.Command == b.Command && slices.Equal(a.Args, b.Args) && maps.Equal(a.Env, b.Env) && maps.Equal(a.Headers, b.Headers)
}

func describeServer(s library.Server) string {
	if s.URL != "" {
		address, _, _ := strings.Cut(secret.WithoutLogins(s.URL), "?")
		return secret.Address(address)
	}
	return strings.Join(secret.Arguments(append([]string{s.Command}, s.Args...)), " ")
}

func (p *libraryPlan) makeSkills(skills []foreign.Skill, stored []library.Skill) {
	p.skills = map[*Item]string{}
	byName := map[string]*Item{}
	for _, s := range skills {
		if err := library.CheckSkill(s.Name, s.Folder); err != nil {
			p.found.skip(s.Source, s.Name, err)
			continue
		}
		item := byName[s.Name]
		first := p.skills[item]
		if slices.ContainsFunc(stored, func(held library.Skill) bool { return held.Name == s.Name }) {
			first = library.SkillPath(p.dir, s.Name)
		}
		if first != "" && !library.SameSkill(first, s.Folder) {
			p.found.skip(s.Source, s.Name, errNameTaken)
			continue
		}
		if item == nil {
			item = p.addItem(KindSkill, s.Name, first != "")
			item.Detail = s.Folder
			byName[s.Name] = item
			p.skills[item] = s.Folder
		}
		item.From = addNew(item.From, s.Source)
	}
}

// makeTexts offers each different text. They are added to the Library's one
// text, unless agents get that already: it would then change their files.
func (p *libraryPlan) makeTexts(texts []foreign.Instructions, held string, audience library.Audience) {
	p.texts = map[*Item]*text{}
	byContent := map[string]*Item{}
	inUse := held != "" && (audience == nil || len(audience) > 0)
	for _, t := range texts {
		have := strings.Contains(held, t.Text)
		switch {
		case !utf8.ValidString(t.Text) || len(t.Text) > library.MaxInstructions:
			p.found.skip(t.Source, string(KindInstructions), problem.New("import.text", "the text is not UTF-8, or is longer than 1 MiB"))
			continue
		case inUse && !have:
			p.found.skip(t.Source, string(KindInstructions), problem.New("import.instructionsInUse", "the Library gives the agents other instructions already; add to them with `magpie library instructions set`"))
			continue
		}
		item := byContent[t.Text]
		if item == nil {
			item = p.addItem(KindInstructions, strconv.Itoa(len(byContent)+1), have)
			line, _, _ := strings.Cut(t.Text, "\n")
			item.Detail = format.Clip(strings.Join(secret.Arguments(strings.Fields(line)), " "))
			byContent[t.Text] = item
			p.texts[item] = &text{content: t.Text}
		}
		item.From = addNew(item.From, t.Source)
		p.texts[item].agents = append(p.texts[item].agents, t.Agent)
	}
}

func (s *Service) takeLibrary(ctx context.Context, p *plan, chosen map[*Item]bool, share bool, result *Result) error {
	items := slices.DeleteFunc(slices.Clone(p.Items), func(i *Item) bool { return !chosen[i] || !i.InLibrary() })
	if len(items) == 0 {
		return nil
	}
	if err := s.saveLibrary(ctx, &p.library, items, share); err != nil || !share {
		return err
	}
	synced, err := s.areas.SyncLibrary(ctx)
	for _, failure := range synced.Problems {
		result.Warnings = append(result.Warnings, Warning{failure.Agent, failure.Reason})
	}
	return err
}

func (s *Service) saveLibrary(ctx context.Context, p *libraryPlan, items []*Item, share bool) error {
	unlock, err := s.node.Dir.Lock(ctx, "library")
	if err != nil {
		return err
	}
	defer unlock()
	audience := library.Audience{}
	if share {
		audience = nil
	}
	return store.Update(s.node.Dir, library.File, func(doc *library.Library) error {
		var texts []*text
		for _, item := range items {
			switch item.Kind {
			case KindMCP:
				server := p.servers[item]
				server.Agents = audience
				doc.Servers = append(doc.Servers, server)
			case KindSkill:
				if err := library.StoreSkill(s.node.Dir, item.Name, p.skills[item]); err != nil {
					return err
				}
				doc.Skills = append(doc.Skills, library.Skill{Name: item.Name, Agents: audience})
			default:
				texts = append(texts, p.texts[item])
			}
		}
		return s.addTexts(doc, texts, share)
	})
}

// addTexts shares them only with the agents that have none of them, since the
// others would read a text twice.
func (s *Service) addTexts(doc *library.Library, texts []*text, share bool) error {
	if texts == nil {
		return nil
	}
	all, err := library.ReadInstructions(s.node.Dir)
	if err != nil {
		return err
	}
	var holders []string
	for _, t := range texts {
		all += "\n\n" + t.content
		holders = append(holders, t.agents...)
	}
	roster, err := s.node.Roster()
	if err != nil {
		return err
	}
	doc.Instructions = library.Audience{}
	for _, d := range roster.Agents {
		if share && d.Library.Instructions != "" && d.Installed(s.node.AgentEnv(nil)) && !slices.Contains(holders, d.ID) {
			doc.Instructions = append(doc.Instructions, d.ID)
		}
	}
	return library.WriteInstructions(s.node.Dir, all)
}
