package provider

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"unicode"

	"magpie/internal/catalog"
	"magpie/internal/store"
	"magpie/internal/wire"
)

// IsReservedID reports whether id starts model names that are not a provider's.
func IsReservedID(id string) bool { return id == "group" || id == "auto" || id == "magpie" }

// MaxWeight is the largest weight that an account or a group's member may have.
const MaxWeight = 1000

// Check refuses a Config that cannot be built. Its error is a
// *store.FieldError that names the field as it is stored, and quotes no secret.
func (c *Config) Check() error {
	var first error
	check := func(field string, err error) {
		if first == nil && err != nil {
			first = store.Invalid(field, "%v", err)
		}
	}
	if !c.Plugin {
		check("id", checkID(c.ID))
		c.checkAddresses(check)
		c.checkKeys(check)
	}
	c.checkModels(check)
	for name, value := range c.Headers {
		check("headers", checkHeader(name, value))
	}
	check("proxy", CheckProxy(c.Proxy))
	for _, proxy := range c.AccountProxies {
		check("accountProxies", CheckProxy(proxy))
	}
	for _, weight := range c.AccountWeights {
		check("weight", inRange(weight, MaxWeight))
	}
	check("cap", inRange(c.Cap, 99))
	check("maxConcurrency", inRange(c.MaxConcurrency, 1e6))
	check("queueLimit", inRange(c.QueueLimit, 1e6))
	check("queueWait", inRange(c.QueueWait, 24*60*60))
	check("maxRPM", inRange(c.MaxRPM, 1e6))
	return first
}

// checkID refuses an id that could not start a model's name.
func checkID(id string) error {
	const letters = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789"
	switch {
	case id == "" || len(id) > 64 || strings.Trim(id, letters+"-_.") != "" || !strings.Contains(letters, id[:1]):
		return errors.New("must be 1 to 64 letters, digits, dots, dashes or underscores, and start with a letter or digit")
	case IsReservedID(id):
		return fmt.Errorf("%q is reserved", id)
	}
	return nil
}

func (c *Config) checkAddresses(check func(string, error)) {
	if c.Preset != "" && c.preset() == &noPreset {
		check("preset", fmt.Errorf("there is no preset %q", c.Preset))
	}
	bases, err := c.Addresses()
	if errors.Is(err, catalog.ErrResource) {
		check("resource", err)
	}
	check("region", err)
	if bases == (catalog.Bases{}) {
		check("chat", errors.New("give an address: url=, responses=, anthropic=, gemini= or decide="))
	}
	for _, api := range EveryAPI {
		base := *baseOf(&bases, api)
		if base == "" {
			continue
		}
		u, err := parseURL(base)
		check(string(api), err)
		if preset := c.preset(); err == nil && preset.Auth == catalog.AuthCaller && base != *baseOf(&preset.Bases, api) && !isLoopback(u.Hostname()) {
			check(string(api), errors.New("a forwarded sign-in goes only to its own vendor, or to this machine"))
		}
	}
	for field, address := range map[string]string{"modelsURL": c.ModelsURL, "balanceURL": c.BalanceURL} {
		if address != "" && !strings.HasPrefix(address, "/") {
			_, err := parseURL(address)
			check(field, err)
		}
	}
	if c.BalanceURL != "" && c.BalancePath == "" {
		check("balancePath", errors.New("say where the amount is in the reply, such as data.balance"))
	}
}

func (c *Config) checkKeys(check func(string, error)) {
	seen := map[string]bool{}
	for _, key := range c.AllKeys() {
		check("key", key.check())
		check("weight", inRange(key.Weight, MaxWeight))
		check("protocol", c.checkAPI(key.Protocol))
		if c.preset().Auth == catalog.AuthCaller {
			check("key", fmt.Errorf("%s takes no key: it forwards the agent's own sign-in", c.Preset))
		}
		if seen[key.Key] {
			check("key", errors.New("the provider has that key already"))
		}
		if key.Name != "" && seen["name "+key.Name] {
			check("keyName", fmt.Errorf("another key is named %q", key.Name))
		}
		seen[key.Key], seen["name "+key.Name] = true, true
	}
}

func (c *Config) checkModels(check func(string, error)) {
	for _, id := range c.Models {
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
	check("priceRate", checkAmounts(c.PriceRate))
	for _, p := range c.Prices {
		if p != nil {
			check("prices", checkAmounts(p.Input, p.Output, p.CacheRead, p.CacheWrite))
		}
	}
}

// CheckModelID refuses an id that is empty, overlong or not one word.
func CheckModelID(id string) error {
	if id == "" || len(id) > 256 || strings.ContainsFunc(id, func(r rune) bool { return unicode.IsSpace(r) || !unicode.IsPrint(r) }) {
		return fmt.Errorf("%.80q is not a model id", id)
	}
	return nil
}

func (c *Config) checkAPI(api wire.API) error {
	bases, _ := c.Addresses()
	switch {
	case api == "":
		return nil
	case !slices.Contains(EveryAPI, api):
		return fmt.Errorf("%q is not chat, responses, anthropic, gemini or decide", api)
	case !c.Plugin && *baseOf(&bases, api) == "":
		return fmt.Errorf("the provider has no %s address", api)
	}
	return nil
}

func checkHeader(name, value string) error {
	if name == "" || strings.ContainsFunc(name, func(r rune) bool { return r <= ' ' || r > '~' || strings.ContainsRune(`"(),/:;<=>?@[\]{}`, r) }) {
		return errors.New("a header's name holds only letters, digits and dashes")
	}
	if strings.ContainsFunc(value, unicode.IsControl) {
		return fmt.Errorf("the value of %s holds a line break or control character", name)
	}
	return nil
}

func checkAmounts(amounts ...float64) error {
	for _, amount := range amounts {
		if amount < 0 || math.IsNaN(amount) || math.IsInf(amount, 0) {
			return fmt.Errorf("%v is not an amount of zero or more", amount)
		}
	}
	return nil
}

// inRange lets 0 pass, which stands for "not set".
func inRange(n, most int) error {
	if n < 0 || n > most {
		return fmt.Errorf("%d is not between 1 and %d", n, most)
	}
	return nil
}
