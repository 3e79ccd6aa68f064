package npm

import (
	"context"
	"errors"
	"io"
	"net/url"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"magpie/internal/problem"
)

const (
	maxDocumentBytes = 64 << 20
	documentTimeout  = 30 * time.Second
)

// Package is a registry's record of one package.
type Package struct {
	Name     string                    `json:"name"`
	Tags     map[string]string         `json:"dist-tags"`
	Versions map[string]jsontext.Value `json:"versions"`
	Time     map[string]any            `json:"time"`
	Readme   string                    `json:"readme"`
	// FromIndex says that the registry lacks it, so Bun cannot fetch it by name.
	FromIndex bool `json:"-"`
}

// Release is one published version.
type Release struct {
	Version     string `json:"version"`
	Description string `json:"description"`
	Homepage    string `json:"homepage"`
	Repository  any    `json:"repository"`
	Dist        struct {
		Tarball   string `json:"tarball"`
		Integrity string `json:"integrity"`
	} `json:"dist"`
	Published time.Time `json:"-"` // zero when the registry does not say
}

// Package fetches a package's record: the registry's or, if that has none, the community index's.
func (r *Registry) Package(ctx context.Context, name string) (*Package, error) {
	base, err := r.base(name)
	if err != nil {
		return nil, err
	}
	var pkg Package
	err = r.getJSON(ctx, base+"/"+strings.ReplaceAll(name, "/", "%2f"), &pkg)
	if errors.Is(err, notFound("")) {
		indexed, indexErr := r.fromIndex(ctx, name)
		if indexed != nil {
			return indexed, nil
		}
		err = errors.Join(err, indexErr)
	}
	if err != nil {
		return nil, problem.New("npm.inPackage", "package %s: %w", name, err)
	}
	return &pkg, nil
}

// Release returns the release with that version or tag.
func (p *Package) Release(version string) (*Release, error) {
	if tagged, ok := p.Tags[version]; ok {
		version = tagged
	}
	raw, ok := p.Versions[version]
	if !ok {
		return nil, problem.New("npm.noRelease", "package %s has no release %s", p.Name, version)
	}
	var release Release
	if err := json.Unmarshal(raw, &release, lenient()); err != nil {
		return nil, problem.New("npm.inPackage", "package %s: %w", p.Name, err)
	}
	published, _ := p.Time[version].(string)
	release.Published, _ = time.Parse(time.RFC3339, published)
	return &release, nil
}

// RepositoryURL returns repository, which is either a string or {url}.
func (r *Release) RepositoryURL() string {
	value := r.Repository
	if object, ok := value.(map[string]any); ok {
		value = object["url"]
	}
	address, _ := value.(string)
	return address
}

// Hit is one result of a search.
type Hit struct {
	Name        string   `json:"name"`
	Version     string   `json:"version"`
	Description string   `json:"description"`
	Keywords    []string `json:"keywords"`
}

// Search runs the registry's own search.
func (r *Registry) Search(ctx context.Context, text string) ([]Hit, error) {
	base, err := r.base("")
	if err != nil {
		return nil, err
	}
	var answer struct {
		Objects []struct {
			Package Hit `json:"package"`
		} `json:"objects"`
	}
	if err := r.getJSON(ctx, base+"/-/v1/search?size=50&text="+url.QueryEscape(text), &answer); err != nil {
		return nil, problem.New("npm.search", "npm search: %w", err)
	}
	hits := make([]Hit, len(answer.Objects))
	for i, object := range answer.Objects {
		hits[i] = object.Package
	}
	return hits, nil
}

func (r *Registry) getJSON(ctx context.Context, address string, into any) error {
	ctx, cancel := context.WithTimeout(ctx, documentTimeout)
	defer cancel()
	resp, err := r.Get(ctx, address)
	if err != nil {
		return err
	}
	defer resp.Body.Close()
	return json.UnmarshalRead(io.LimitReader(resp.Body, maxDocumentBytes), into, lenient())
}

func lenient() json.Options {
	return json.JoinOptions(jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true))
}
