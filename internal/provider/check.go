package provider

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"unicode"

	"magpie/internal/catalog"
	"magpie/internal/cloud"
	"magpie/internal/problem"
	"magpie/internal/wire"
)

// IsReservedID reports whether id starts model names that are not a provider's.
func IsReservedID(id string) bool { return id == "group" || id == "auto" || id == "magpie" }

// MaxWeight is the largest weight that an account or a group's member may have.
const MaxWeight = 1000

// Check refuses a Config that cannot be built. Its error names the field as it
// is stored, and quotes no secret.
func (c *Config) Check() error {
	var first error
	check := func(field string, err error) {
		if first == nil && err != nil {
			first = problem.At(field, err)
		}
	}
	if !c.Plugin {
		check("id", checkID(c.ID))
		c.checkAddresses(check)
		c.checkKeys(check)
		check("credentials", cloud.Check(c.preset().Cloud, c.Credentials))
	}
	c.checkModels(check)
	for name, value := range c.Headers {
		check("headers", checkHeader(name, value))
	}
	for _, proxy := range c.AccountProxies {
		check("accountProxies", CheckProxy(proxy))
	}
	for _, weight := range c.AccountWeights {
		check("weight", inRange(weight, MaxWeight))
	}
	for _, field := range Fields {
		if err := field.checkIn(c); err != nil {
			check(field.Stored(), err)
		}
	}
	return first
}

// checkID refuses an id that could not start a model's name.
func checkID(id string) error {
	const letters = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789"
	switch {
	case id == "" || len(id) > 64 || strings.Trim(id, letters+"-_.") != "" || !strings.Contains(letters, id[:1]):
		return problem.New("provider.id", "must be 1 to 64 letters, digits, dots, dashes or underscores, and start with a letter or digit")
	case IsReservedID(id):
		return problem.New("provider.reserved", "%q is reserved", id)
	}
	return nil
}

func (c *Config) checkAddresses(check func(string, error)) {
	if c.Preset != "" && c.preset() == &noPreset {
		check("preset", problem.New("preset.unknown", "there is no preset %q", c.Preset))
	}
	bases, err := c.Addresses()
	if errors.Is(err, catalog.ErrAddress) {
		check("url", err)
	}
	if errors.Is(err, catalog.ErrResource) {
		check("resource", err)
	}
	if errors.Is(err, catalog.ErrProject) {
		check("project", err)
	}
	check("region", err)
	if bases == (catalog.Bases{}) {
		check("chat", problem.New("provider.noAddress", "give an address: url=, responses=, anthropic=, gemini= or decide="))
	}
	for _, api := range EveryAPI {
		base := *baseOf(&bases, api)
		if base == "" {
			continue
		}
		u, err := parseURL(base)
		check(string(api), err)
		preset := c.preset()
		moved := base != *baseOf(&preset.Bases, api)
		if err == nil && preset.CarriesSignIn() && moved && !isLoopback(u.Hostname()) {
			check(string(api), problem.New("provider.forwardsOnly", "a forwarded sign-in goes only to its own vendor, or to this machine"))
		}
	}
	if c.SignsIn() && c.BalanceURL != "" {
		check("balanceURL", problem.New("provider.forwardsOnly", "a forwarded sign-in goes only to its own vendor, or to this machine"))
	}
	if c.BalanceURL != "" && c.BalancePath == "" {
		check("balancePath", problem.New("provider.balancePath", "say where the amount is in the reply, such as data.balance"))
	}
}

func (c *Config) checkKeys(check func(string, error)) {
	secrets := map[string]bool{}
	names := map[string]bool{}
	for _, key := range c.AllKeys() {
		check("key", key.check())
		check("weight", inRange(key.Weight, MaxWeight))
		check("protocol", c.checkAPI(key.Protocol))
		if c.preset().Auth == catalog.AuthCaller {
			check("key", problem.New("provider.takesNoKey", "%s takes no key: it forwards the agent's own sign-in", c.Preset))
		}
		if c.SignsIn() {
			check("key", problem.New("provider.signsIn", "%s takes no key; `magpie login %[1]s` adds an account", c.ID))
		}
		if secrets[key.Key] {
			check("key", problem.New("provider.keyTwice", "the provider has that key already"))
		}
		if key.Name != "" && names[key.Name] {
			check("keyName", problem.New("provider.keyNameTaken", "another key is named %q", key.Name))
		}
		secrets[key.Key] = true
		names[key.Name] = true
	}
}

func (c *Config) checkModels(check func(string, error)) {
	for _, id := range slices.Concat(c.Models, c.AddedModels) {
		check("models", CheckModelID(id))
	}
	for _, id := range c.WireIDs {
		check("wireIds", CheckModelID(id))
	}
	for _, n := range c.Contexts {
		check("contexts", inRange(n, 1e9))
	}
	for _, n := range c.Outputs {
		check("outputs", inRange(n, 1e9))
	}
	for _, api := range c.APIs {
		check("apis", c.checkAPI(api))
	}
	for _, p := range c.Prices {
		if p != nil {
			check("prices", checkAmounts(p.Input, p.Output, p.CacheRead, p.CacheWrite))
		}
	}
}

// CheckModelID refuses an id that is empty, overlong or not one word.
func CheckModelID(id string) error {
	if id == "" || len(id) > 256 || strings.ContainsFunc(id, func(r rune) bool { return unicode.IsSpace(r) || !unicode.IsPrint(r) }) {
		return problem.New("model.id", "%q is not a model id", fmt.Sprintf("%.80s", id))
	}
	return nil
}

func (c *Config) checkAPI(api wire.API) error {
	bases, _ := c.Addresses()
	switch {
	case api == "":
		return nil
	case !slices.Contains(EveryAPI, api):
		return problem.New("provider.api", "%q is not chat, responses, anthropic, gemini or decide", api)
	case !c.Plugin && *baseOf(&bases, api) == "":
		return problem.New("provider.noSuchAddress", "the provider has no %s address", api)
	}
	return nil
}

func checkHeader(name, value string) error {
	if name == "" || strings.ContainsFunc(name, func(r rune) bool { return r <= ' ' || r > '~' || strings.ContainsRune(`"(),/:;<=>?@[\]{}`, r) }) {
		return problem.New("header.name", "a header's name holds only letters, digits and dashes")
	}
	if strings.ContainsFunc(value, unicode.IsControl) {
		return problem.New("header.value", "the value of %s holds a line break or control character", name)
	}
	return nil
}

func checkAmounts(amounts ...float64) error {
	for _, amount := range amounts {
		if amount < 0 || math.IsNaN(amount) || math.IsInf(amount, 0) {
			return problem.New("input.amount", "%v is not an amount of zero or more", amount)
		}
	}
	return nil
}

// inRange lets 0 pass, which stands for "not set".
func inRange(n, most int) error {
	if n < 0 || n > most {
		return problem.New("input.range", "%d is not between 1 and %d", n, most)
	}
	return nil
}
