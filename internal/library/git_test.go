package library

import "testing"

func TestParseRepository(t *testing.T) {
	const skills = "https://github.com/acme/skills"
	for text, want := range map[string]Repository{
		"github:acme/skills":                       {URL: skills},
		"github:acme/skills//docs/pdf#v2":          {URL: skills, Skill: "docs/pdf", Ref: "v2"},
		skills + "/tree/main/docs/pdf":             {URL: skills, Skill: "docs/pdf", Ref: "main"},
		skills + "/blob/main/docs/pdf/SKILL.md":    {URL: skills, Skill: "docs/pdf", Ref: "main"},
		"git@git.example.com:acme/skills.git//pdf": {URL: "git@git.example.com:acme/skills.git", Skill: "pdf"},
		"git+ssh://git.example.com/skills":         {URL: "ssh://git.example.com/skills"},
		"./review":                                 {},
		"acme/skills":                              {},
		"--upload-pack=x":                          {},
	} {
		if got, ok := ParseRepository(text); got != want || ok != (want.URL != "") {
			t.Errorf("%s: got %+v, want %+v", text, got, want)
		}
	}
}

func TestLinksStayInTheRepository(t *testing.T) {
	tree := gitTree{files: map[string]bool{"refs/ref.md": true}, links: map[string]string{"common": "refs", "a/next": "../refs/ref.md"}}
	for text, want := range map[string]bool{
		"../refs/ref.md": true, "../common/ref.md": true, "next": true,
		"../../refs/ref.md": false, "/refs/ref.md": false, "../.git/config": false, "../refs": false, "link": false,
	} {
		tree.links["a/link"] = text
		if target, found := tree.follow("a/link"); found != want || found && target != "refs/ref.md" {
			t.Errorf("%s: got %q, %v", text, target, found)
		}
	}
}
