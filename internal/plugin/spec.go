package plugin

import (
	"crypto/sha256"
	"fmt"
	"net/url"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"strings"
	"sync"

	"magpie/internal/problem"
	"magpie/internal/secret"
)

// Origin is where a plugin's files come from.
type Origin string

// The origins.
const (
	FromNPM    Origin = "npm"
	FromGit    Origin = "git"
	FromPath   Origin = "path"
	FromBinary Origin = "ready-made"
)

const readyMadePrefix = "magpie:"

// CommunityScope starts the names of the community's packages.
const CommunityScope = "@magpie-community/"

// Source is a parsed spec.
type Source struct {
	Origin Origin
	// Name is a package name, "github:owner/repo", a "git+" URL, an absolute
	// path or the name of a ready-made plugin.
	Name string
	// Ref is an npm version, range or tag, or a git branch, tag or commit.
	Ref string
}

func lazyRegexp(pattern string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(pattern) })
}

var (
	npmSpec      = lazyRegexp(`^((?:@\w[\w.~-]*/)?\w[\w.~-]*)(?:@([\w.^~<>=*|+ -]+))?$`)
	githubRepo   = lazyRegexp(`^(?:github:|https://github\.com/)?(\w[\w-]*/[\w.-]+?)(?:\.git)?/?$`)
	scpAddress   = lazyRegexp(`^(\w[\w.-]*@\w[\w.-]*):(.+)$`)
	npmAlias     = lazyRegexp(`@(?:npm|file|link|workspace|github|https?):`)
	gitRef       = lazyRegexp(`^(?:\w[\w./+@-]*)?$`)
	exactVersion = lazyRegexp(`^[v=]?\d+\.\d+\.\d+(?:[-+][\w.+-]+)?$`)
	commitID     = lazyRegexp(`^[0-9a-f]{7,40}$`)
	unsafeInKey  = lazyRegexp(`[^\w.@+-]+`)
)

// ParseSpec reads a spec as plugins.json holds it. A relative path starts at base.
func ParseSpec(spec, base string) (Source, error) {
	spec = strings.TrimSpace(spec)
	if spec == "" {
		return Source{}, problem.New("plugin.noSpec", "a plugin needs a spec: an npm package, a git repository or a path")
	}
	if name, ok := strings.CutPrefix(spec, readyMadePrefix); ok {
		return Source{Origin: FromBinary, Name: name}, nil
	}
	if file, ok := specPath(spec); ok {
		if !filepath.IsAbs(file) {
			file = filepath.Join(base, file)
		}
		return PathSource(file)
	}
	if m := npmSpec().FindStringSubmatch(strings.TrimPrefix(spec, "npm:")); m != nil {
		return Source{Origin: FromNPM, Name: m[1], Ref: m[2]}, nil
	}
	address, ref, _ := strings.Cut(spec, "#")
	if name := gitName(address); name != "" && gitRef().MatchString(ref) {
		return Source{Origin: FromGit, Name: name, Ref: ref}, nil
	}
	return Source{}, problem.New("plugin.spec", "%q is not an npm package (name, name@1.2.3), a git repository (github:owner/repo, git+https://…) or a path (./folder)", spec)
}

// PathSource is the source of a folder or file, however its path is spelt.
func PathSource(file string) (Source, error) {
	file, err := filepath.Abs(file)
	return Source{Origin: FromPath, Name: file}, err
}

// SpecWithin returns the spec of a file or folder: relative if it lies within base, else absolute.
func SpecWithin(base, file string) string {
	if inner, err := filepath.Rel(base, file); err == nil && filepath.IsLocal(inner) {
		return "./" + filepath.ToSlash(inner)
	}
	return file
}

func specPath(spec string) (string, bool) {
	slashed := filepath.ToSlash(spec)
	if rest, ok := strings.CutPrefix(slashed, "~/"); ok {
		home, err := os.UserHomeDir()
		return filepath.Join(home, rest), err == nil
	}
	if u, err := url.Parse(spec); err == nil && u.Scheme == "file" && u.Path != "" {
		if withDrive := strings.TrimPrefix(u.Path, "/"); filepath.IsAbs(withDrive) {
			return withDrive, true
		}
		return u.Path, true
	}
	first, _, _ := strings.Cut(slashed, "/")
	return spec, filepath.IsAbs(spec) || first == "." || first == ".."
}

// gitName returns the form of a repository's address that Bun takes, or "".
func gitName(address string) string {
	if m := githubRepo().FindStringSubmatch(address); m != nil {
		return "github:" + m[1]
	}
	if m := scpAddress().FindStringSubmatch(address); m != nil && !npmAlias().MatchString(address) {
		address = "git+ssh://" + m[1] + "/" + m[2]
	}
	u, err := url.Parse(strings.TrimPrefix(address, "git+"))
	if err != nil || u.Path == "" || strings.HasPrefix(u.Host, "-") {
		return ""
	}
	switch u.Scheme {
	case "git":
		return u.String()
	case "https", "http", "ssh", "file":
		if strings.HasPrefix(address, "git+") || strings.HasSuffix(u.Path, ".git") {
			return "git+" + u.String()
		}
	}
	return ""
}

// String returns the spec to save.
func (s Source) String() string {
	switch {
	case s.Origin == FromBinary:
		return readyMadePrefix + s.Name
	case s.Ref == "":
		return s.Name
	case s.Origin == FromNPM:
		return s.Name + "@" + s.Ref
	default:
		return s.Name + "#" + s.Ref
	}
}

// Redacted is String for messages and listings.
func (s Source) Redacted() string { return secret.WithoutLogins(s.String()) }

// Remote reports whether magpie installs the plugin's files.
func (s Source) Remote() bool { return s.Origin == FromNPM || s.Origin == FromGit }

// Pinned reports whether the spec names one exact version or commit.
func (s Source) Pinned() bool {
	return s.Origin == FromNPM && exactVersion().MatchString(s.Ref) ||
		s.Origin == FromGit && commitID().MatchString(s.Ref)
}

// Key identifies the plugin whatever its version, and is safe as a file name.
func (s Source) Key() string {
	if s.Origin == FromNPM {
		return strings.ReplaceAll(s.Name, "/", "+")
	}
	sum := sha256.Sum256([]byte(string(s.Origin) + " " + s.Name))
	name := strings.TrimLeft(unsafeInKey().ReplaceAllString(s.baseName(), "-"), ".") // a leading dot marks a staging folder
	return fmt.Sprintf("%s+%x", name, sum[:4])
}

func (s Source) baseName() string {
	return strings.TrimSuffix(path.Base(filepath.ToSlash(s.Name)), ".git")
}
