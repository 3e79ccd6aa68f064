package library

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"

	"magpie/internal/problem"
	"magpie/internal/secret"
)

// Repository is where in git a skill is.
type Repository struct {
	URL string
	Ref string // a branch or tag; empty for the default one
	// Skill is a folder in it or a skill's name. It may be empty if there is only one.
	Skill string
}

var (
	gitAddress = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`^(?:(?:https?|ssh|git|file)://|\w[\w.-]*@\w[\w.-]*:)`)
	})
	// gitHubPage is what the browser shows for a folder or a file of a repository.
	gitHubPage = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`^(https://github\.com/[^/]+/[^/]+)/(?:tree|blob)/([^/]+)/?(.*?)(?:/?SKILL\.md)?/?$`)
	})
)

// ParseRepository reads <address>[//<skill>][#<ref>], and reports whether text is one.
func ParseRepository(text string) (repo Repository, ok bool) {
	text = strings.TrimPrefix(text, "git+")
	if short, found := strings.CutPrefix(text, "github:"); found {
		text = "https://github.com/" + short
	}
	start := gitAddress().FindString(text)
	if start == "" {
		return repo, false
	}
	if page := gitHubPage().FindStringSubmatch(text); page != nil {
		return Repository{URL: page[1], Ref: page[2], Skill: page[3]}, true
	}
	rest, ref, _ := strings.Cut(text[len(start):], "#")
	rest, skill, _ := strings.Cut(rest, "//")
	return Repository{URL: start + rest, Ref: ref, Skill: strings.Trim(skill, "/")}, true
}

// Fetch clones the repository into an empty folder, and returns the skill's
// folder there. env is added to git's environment.
func (r Repository) Fetch(ctx context.Context, into string, env []string) (string, error) {
	// A link is checked out as a plain file, or it could bring a file of the user's
	// into the skill. fillLinks then follows those that are safe.
	args := []string{"clone", "--quiet", "--depth=1", "--config=core.symlinks=false"}
	if r.Ref != "" {
		args = append(args, "--branch="+r.Ref)
	}
	args = append(args, "--", r.URL, into)
	clone := exec.CommandContext(ctx, "git", args...)
	clone.Env = slices.Concat(os.Environ(), env, []string{"GIT_TERMINAL_PROMPT=0"})
	said, err := clone.CombinedOutput()
	switch {
	case errors.Is(err, exec.ErrNotFound):
		return "", problem.New("skill.noGit", "git is not installed; install it, or download the skill and give its folder")
	case err != nil:
		return "", r.notCloned(string(said))
	}
	unfilled, err := fillLinks(ctx, into)
	if err != nil {
		return "", err
	}
	folder, err := r.find(into)
	if err != nil {
		return "", err
	}
	for _, link := range unfilled {
		if strings.HasPrefix(filepath.Join(into, link), folder+string(filepath.Separator)) {
			return "", problem.New("skill.link", "%s is a link that does not lead to a file in the repository", link)
		}
	}
	return folder, nil
}

// notCloned passes on what git said, without the credentials of the address.
func (r Repository) notCloned(said string) error {
	reason := secret.Hide(secret.Addresses(secret.WithoutLogins(said)), secret.InAddress(r.URL)...)
	return problem.New("skill.notCloned", "git could not fetch %s: %s", secret.Address(secret.WithoutLogins(r.URL)), strings.TrimSpace(reason))
}

func (r Repository) find(root string) (string, error) {
	var paths, wanted []string
	err := fs.WalkDir(os.DirFS(root), ".", func(file string, entry fs.DirEntry, err error) error {
		if err != nil || entry.Name() != skillFile {
			return err
		}
		folder := filepath.Join(root, path.Dir(file))
		name, _, _ := ReadSkill(folder) // the caller reports a faulty one that is chosen
		paths = append(paths, path.Dir(file))
		if r.Skill == "" || r.Skill == name || r.Skill == path.Dir(file) {
			wanted = append(wanted, folder)
		}
		return nil
	})
	switch {
	case err != nil:
		return "", err
	case len(wanted) == 1:
		return wanted[0], nil
	case r.Skill == "" && slices.Contains(paths, "."):
		return root, nil
	case len(paths) == 1 && paths[0] == ".":
		return "", problem.New("skill.wholeRepository", "the repository is one skill; leave out //%s", r.Skill)
	case len(paths) == 0:
		return "", problem.New("skill.noneInRepository", "the repository has no SKILL.md")
	}
	return "", problem.New("skill.whichInRepository", "name one of its skills, after // at the end of the address: %s", strings.Join(paths, ", "))
}
