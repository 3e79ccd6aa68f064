package access

import (
	"crypto/sha256"
	"encoding/hex"
	"net/http"
	"net/netip"
	"slices"
	"strings"

	"magpie/internal/wire"
)

// Config is what a Policy is made from. The zero value admits the owner's own
// programs and nobody else.
type Config struct {
	Keys        Keyring
	Sharing     bool           // other machines may call, with a named key
	AllowIPs    []netip.Prefix // which ones; empty means any
	CORSOrigins []string       // as ParseOrigin returns them
	Agents      []KnownAgent
}

// Policy checks callers. It is immutable.
type Policy struct {
	config  Config
	holders map[[sha256.Size]byte]*holder
}

// holder is who a secret belongs to. The zero value is the owner.
type holder struct {
	key     *Key
	agent   string
	removed bool
}

// NewPolicy indexes the keys. The caller must not change config afterwards.
func NewPolicy(config Config) *Policy {
	p := &Policy{config: config, holders: map[[sha256.Size]byte]*holder{}}
	addHash := func(hash string, h *holder) {
		if sum, err := hex.DecodeString(hash); err == nil && len(sum) == sha256.Size {
			p.holders[[sha256.Size]byte(sum)] = h
		}
	}
	for _, hash := range config.Keys.Removed {
		addHash(hash, &holder{removed: true})
	}
	for i := range config.Keys.Keys {
		key := &config.Keys.Keys[i]
		addHash(key.Hash, &holder{key: key})
	}
	for name, secret := range config.Keys.Agents {
		agent, _, _ := strings.Cut(name, "/")
		addHash(hashSecret(secret), &holder{agent: agent})
	}
	if config.Keys.Owner != "" {
		addHash(hashSecret(config.Keys.Owner), &holder{})
	}
	return p
}

// HasKey reports whether a named key's secret has that hash.
func (p *Policy) HasKey(hash string) bool {
	return slices.ContainsFunc(p.config.Keys.Keys, func(key Key) bool { return key.Hash == hash })
}

// Check identifies the caller, or says why the request is refused.
func (p *Policy) Check(r *http.Request) (*Caller, *wire.Error) {
	peer := peerOf(r)
	if err := p.checkMachine(peer.remote.Addr()); err != nil {
		return nil, err
	}
	origin, fromPage := r.Header["Origin"]
	if fromPage && !p.allowsOrigin(origin) {
		return nil, wire.Errorf(http.StatusForbidden, wire.FaultAuth,
			"magpie does not answer this web page; its owner allows an origin with `magpie settings set corsOrigins`")
	}
	h, placeholder, err := p.credential(r)
	if err != nil {
		return nil, err
	}
	caller := &Caller{}
	switch {
	case h == nil:
		if why := whyKeyNeeded(r, peer); why != "" {
			return nil, unauthorized("a key is needed, because " + why)
		}
	case h.key != nil:
		caller.key = h.key
		caller.KeyID = h.key.ID
		caller.KeyName = h.key.Name
	case !peer.remote.Addr().IsLoopback() || Forwarded(r):
		return nil, unauthorized("this key works only on magpie's own machine, and not through a proxy")
	default:
		caller.Agent = h.agent
		caller.Connected = h.agent != ""
	}
	if fromPage {
		caller.Origin = origin[0]
	}
	if caller.Agent == "" {
		caller.Agent = p.agentOf(placeholder, r.Header)
	}
	return caller, nil
}

func (p *Policy) checkMachine(addr netip.Addr) *wire.Error {
	switch {
	case addr.IsLoopback():
		return nil
	case !p.config.Sharing:
		return wire.Errorf(http.StatusForbidden, wire.FaultAuth,
			"this magpie is not shared with other machines; its owner shares it with `magpie settings set lan true`")
	case len(p.config.AllowIPs) > 0 && !slices.ContainsFunc(p.config.AllowIPs, func(n netip.Prefix) bool { return n.Contains(addr) }):
		return wire.Errorf(http.StatusForbidden, wire.FaultAuth, "%s is not in this magpie's allowIPs", addr)
	}
	return nil
}

// credential looks in every place that a key can be, since an agent may send
// a vendor's token in one and ours in another. Whatever is not ours, and was
// never ours, is a placeholder.
func (p *Policy) credential(r *http.Request) (h *holder, placeholder string, refusal *wire.Error) {
	inQuery := ""
	if strings.Contains(r.URL.RawQuery, "key=") {
		inQuery = r.URL.Query().Get("key")
	}
	values := [...]string{
		bearer(first(r.Header["Authorization"])), first(r.Header["X-Api-Key"]), first(r.Header["X-Goog-Api-Key"]), inQuery,
		first(r.Header["Openai-Project"]), // the one place that Codex has for a key beside its ChatGPT token
		first(r.Header["X-Magpie-Key"]),   // and Claude Code beside its login
	}
	stale := false
	for _, value := range values {
		switch found := p.holderOf(value); {
		case found != nil && !found.removed:
			return found, "", nil
		case found != nil || strings.HasPrefix(value, secretPrefix):
			stale = true
		case strings.HasPrefix(value, "magpie-"):
			placeholder = value
		}
	}
	if stale {
		return nil, "", unauthorized("this key is unknown, or was removed or rotated")
	}
	return nil, placeholder, nil
}

func (p *Policy) holderOf(secret string) *holder {
	if len(secret) < minSecret || len(secret) > maxSecret {
		return nil
	}
	return p.holders[sha256.Sum256([]byte(secret))]
}

// whyKeyNeeded is empty for a program of the owner's, calling directly.
func whyKeyNeeded(r *http.Request, peer *peer) string {
	switch {
	case !peer.remote.Addr().IsLoopback():
		return "the request comes from another machine"
	case Forwarded(r):
		return "the request came through a proxy"
	// Not Sec-Fetch-Mode: Node's fetch sends that one too.
	case r.Header["Origin"] != nil || r.Header["Sec-Fetch-Site"] != nil:
		return "the request comes from a browser"
	case !LoopbackHost(r.Host):
		return "the Host header is not a loopback name"
	case peer.owner() != SameUser:
		return "the calling program is not known to run as magpie's user"
	}
	return ""
}

func unauthorized(why string) *wire.Error {
	return wire.Errorf(http.StatusUnauthorized, wire.FaultAuth,
		"%s; `magpie env` prints a key for magpie's own machine, and `magpie gateway-key add <name>` makes one for anywhere else", why)
}

func bearer(header string) string {
	scheme, token, _ := strings.Cut(header, " ")
	if !strings.EqualFold(scheme, "Bearer") {
		return header
	}
	return strings.TrimSpace(token)
}

func first(values []string) string {
	if len(values) == 0 {
		return ""
	}
	return values[0]
}
