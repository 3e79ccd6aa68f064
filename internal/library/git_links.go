package library

import (
	"context"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"slices"
	"strings"
)

// gitTree is what a repository tracks, by path. Links are followed in it and
// never on disk, so none can reach the user's files, or the clone's .git.
type gitTree struct {
	files map[string]bool
	links map[string]string // to the link's text
}

// fillLinks replaces each link of a clone, which is a file that holds the link's
// text, with the file that it leads to. It returns those that lead to none.
func fillLinks(ctx context.Context, root string) (unfilled []string, err error) {
	tree, err := readGitTree(ctx, root)
	if err != nil {
		return nil, err
	}
	for _, link := range slices.Sorted(maps.Keys(tree.links)) {
		target, found := tree.follow(link)
		if !found {
			unfilled = append(unfilled, link)
			continue
		}
		if err := os.Remove(filepath.Join(root, link)); err != nil {
			return nil, err
		}
		// Unlike a copy, a hard link takes no room, however many there are.
		if err := os.Link(filepath.Join(root, target), filepath.Join(root, link)); err != nil {
			return nil, err
		}
	}
	return unfilled, nil
}

func readGitTree(ctx context.Context, root string) (gitTree, error) {
	const linkMode, fileMode = "120000", "100" // a file's goes on with its permissions
	tree := gitTree{files: map[string]bool{}, links: map[string]string{}}
	list := exec.CommandContext(ctx, "git", "--git-dir=.git", "ls-files", "--stage", "-z")
	list.Dir = root
	listed, err := list.Output()
	if err != nil {
		return tree, fmt.Errorf("git ls-files: %w", err)
	}
	for entry := range strings.SplitSeq(string(listed), "\x00") {
		_, name, _ := strings.Cut(entry, "\t")
		switch {
		case strings.HasPrefix(entry, fileMode):
			tree.files[name] = true
		case strings.HasPrefix(entry, linkMode):
			text, err := os.ReadFile(filepath.Join(root, name))
			if err != nil {
				return tree, err
			}
			tree.links[name] = string(text)
		}
	}
	return tree, nil
}

// follow returns the tracked file that a link leads to, through any other links.
func (t gitTree) follow(link string) (target string, found bool) {
	const maxLinks = 40 // as in Linux; more is a loop
	followed := 0
	steps := strings.Split(link, "/")
	for len(steps) > 0 {
		target = path.Join(target, steps[0])
		steps = steps[1:]
		text, isLink := t.links[target]
		if !isLink {
			continue
		}
		followed++
		if followed > maxLinks || path.IsAbs(text) {
			return "", false
		}
		target = path.Dir(target)
		steps = append(strings.Split(text, "/"), steps...)
	}
	return target, t.files[target]
}
