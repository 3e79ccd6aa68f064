package npm

import (
	"cmp"
	"context"
	"crypto/sha512"
	"encoding/base64"
	"io"
	"net/url"
	"os"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"magpie/internal/plugin"
	"magpie/internal/problem"
)

// communityIndex lists the community's packages, with tarballs of those that npm lacks.
const communityIndex = "https://raw.githubusercontent.com/magpie-community/plugins/dist/index.json"

// indexAddress is empty if there is to be no index. A list of the user's own turns the community's off.
func indexAddress() string {
	switch address := os.Getenv("MAGPIE_PLUGIN_INDEX"); {
	case address == "off", address == "" && os.Getenv("MAGPIE_PLUGIN_MARKET") != "":
		return ""
	default:
		return cmp.Or(address, communityIndex)
	}
}

type index struct {
	Packages map[string]struct {
		Latest   string `json:"latest"`
		Readme   string `json:"readme"`
		Versions map[string]struct {
			File      string  `json:"file"`
			Integrity string  `json:"integrity"`
			Time      string  `json:"time"`
			Manifest  Release `json:"manifest"`
		} `json:"versions"`
	} `json:"packages"`
}

// fromIndex restates an entry of the index as a registry's record. It returns nil if there is none.
func (r *Registry) fromIndex(ctx context.Context, name string) (*Package, error) {
	address, err := url.Parse(indexAddress())
	if err != nil || address.Host == "" || !strings.HasPrefix(name, plugin.CommunityScope) {
		return nil, err
	}
	r.indexOnce.Do(func() { r.indexErr = r.getJSON(ctx, address.String(), &r.index) })
	entry, found := r.index.Packages[name]
	if !found {
		return nil, r.indexErr
	}
	pkg := &Package{
		Name: name, Tags: map[string]string{"latest": entry.Latest}, Readme: entry.Readme, FromIndex: true,
		Versions: map[string]jsontext.Value{}, Time: map[string]any{},
	}
	for version, listed := range entry.Versions {
		release := listed.Manifest
		release.Version = version
		release.Dist.Tarball = address.JoinPath("..", listed.File).String()
		release.Dist.Integrity = listed.Integrity
		pkg.Time[version] = listed.Time
		if pkg.Versions[version], err = json.Marshal(release, lenient()); err != nil {
			return nil, err
		}
	}
	return pkg, nil
}

// Tarball downloads a release, and checks it against its SHA-512.
func (r *Registry) Tarball(ctx context.Context, release *Release) ([]byte, error) {
	const mostBytes = 256 << 20
	resp, err := r.Get(ctx, release.Dist.Tarball)
	if err != nil {
		return nil, err
	}
	defer resp.Body.Close()
	data, err := io.ReadAll(io.LimitReader(resp.Body, mostBytes))
	if err != nil {
		return nil, err
	}
	sum := sha512.Sum512(data)
	if release.Dist.Integrity != "sha512-"+base64.StdEncoding.EncodeToString(sum[:]) {
		return nil, problem.New("npm.checksum", "the download does not match the checksum that the index lists")
	}
	return data, nil
}
