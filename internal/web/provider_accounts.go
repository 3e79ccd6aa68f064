package web

import (
	"slices"
	"strconv"
	"strings"
	"time"

	"magpie/internal/app"
	"magpie/internal/keyed"
	"magpie/internal/ops/providers"
	"magpie/internal/ops/usage"
	"magpie/internal/secret"
)

func (w *window) accountRoutes() {
	w.part("/providers/{id}/key", func(c *call) (view, error) { return providerKeyDialog(c.PathValue("id"), c.checked("replace")), nil })
	w.action("/providers/{id}/key", addProviderKey)
	w.part("/providers/{id}/quotas", loadProviderQuotas)
	w.part("/providers/{id}/account", func(c *call) (view, error) {
		p, account, err := c.providerAccount()
		return accountDialog(p, account), err
	})
	w.action("/providers/{id}/account", setAccount)
	w.action("/providers/{id}/switch-account", switchAccount)
	w.action("/providers/{id}/move-account", func(c *call) (outcome, error) {
		p, account, err := c.providerAccount()
		if err != nil {
			return outcome{}, err
		}
		return outcome{}, c.app.Providers.SetPool(c.ctx, p.ID, c.moved(accountsOn(p), account.ID))
	})
	w.action("/providers/{id}/remove-account", removeAccount)
}

// quotaAge is how old a reading may be before a look at it asks the vendor.
const quotaAge = time.Minute

func accountPath(p *providers.Info, verb string, account providers.Account) string {
	return link(providerPath(p.ID)+"/"+verb, "account", account.ID)
}

func accountsOn(p *providers.Info) (ids []string) {
	for _, account := range p.Accounts {
		if !account.Off {
			ids = append(ids, account.ID)
		}
	}
	return ids
}

func (c *call) providerAccount() (*providers.Info, providers.Account, error) {
	p, err := c.provider()
	if err != nil {
		return nil, providers.Account{}, err
	}
	i := slices.IndexFunc(p.Accounts, func(a providers.Account) bool { return a.ID == c.value("account") })
	if i < 0 {
		return nil, providers.Account{}, keyed.ErrGone
	}
	return p, p.Accounts[i], nil
}

func accountValues(a providers.Account) shown {
	name := a.Name
	if name == a.ID { // it has none
		name = ""
	}
	return shown{
		"name": name, "weight": strconv.Itoa(a.Weight), "protocol": string(a.Protocol),
		"models": strings.Join(a.Models, ","), "proxy": a.Proxy,
	}
}

// accountTitle is the title of the account that the ledger has under a name or
// an id. For one that is gone, it is that text.
func accountTitle(c *call, providerID, name string) string {
	if p := c.snapshot.Provider(providerID); p != nil {
		for _, a := range p.Accounts {
			if a.ID == name {
				return p.AccountTitle(a)
			}
		}
	}
	return name
}

func accountSummary(c *call, a providers.Account) string {
	parts := []string{a.Key, a.Proxy, c.tOr("api."+string(a.Protocol), ""), strings.Join(a.Models, ", ")}
	switch a.Key {
	case "":
		if a.Subscription {
			parts[0] = c.t("providers.subscription")
		}
	case a.Title, secret.Ellipsis:
		parts[0] = c.t("providers.apiKey")
	}
	if a.Weight > 1 {
		parts = append(parts, c.t("common.weightOf", a.Weight))
	}
	return joined(parts...)
}

func addProviderKey(c *call) (_ outcome, err error) {
	if c.checked("replace") {
		_, err = c.app.Providers.Set(c.ctx, c.PathValue("id"), providers.Change{Key: c.newKey(), Account: c.value("account")})
	} else {
		_, err = c.app.Providers.AddKey(c.ctx, c.PathValue("id"), c.newKey())
	}
	if err != nil {
		return outcome{}, err
	}
	p, err := c.provider()
	if err != nil {
		return outcome{}, err
	}
	return c.reported(c.t("common.saved"), p.Health), nil
}

func setAccount(c *call) (outcome, error) {
	p, account, err := c.providerAccount()
	if err != nil {
		return outcome{}, err
	}
	fields, err := c.edits(accountValues(account))
	if err != nil {
		return outcome{}, err
	}
	return c.saved(c.app.Providers.SetAccount(c.ctx, p.ID, account.ID, fields))
}

func switchAccount(c *call) (outcome, error) {
	p, account, err := c.providerAccount()
	if err != nil {
		return outcome{}, err
	}
	return c.switchOff(account.Title, app.Loss{Provider: p.ID, Account: account.ID}, func() error {
		return c.app.Providers.SetAccount(c.ctx, p.ID, account.ID, onePair("off", strconv.FormatBool(!c.checked("on"))))
	})
}

func removeAccount(c *call) (outcome, error) {
	p, account, err := c.providerAccount()
	if err != nil {
		return outcome{}, err
	}
	name := account.Title
	loss := c.removing(name, "providers.removeKey.ask", app.Loss{Provider: p.ID, Account: account.ID})
	if p.SignsIn {
		loss.question = c.t("signin.out.ask", name)
		loss.verb = c.t("signin.out")
	}
	return c.takeAway(loss, func() (_ outcome, err error) {
		if p.SignsIn {
			_, err = c.app.Plugins.SignOut(c.ctx, p.ID, account.ID)
		} else {
			err = c.app.Providers.RemoveKey(c.ctx, p.ID, account.ID)
		}
		return outcome{Toast: c.t("common.removed", name)}, err
	})
}

func loadProviderQuotas(c *call) (view, error) {
	accounts, err := c.app.Usage.AccountStates(c.ctx, c.PathValue("id"), quotaAge)
	return providerQuotas(slices.DeleteFunc(accounts, func(q usage.AccountQuota) bool { return q.Kind == "" && len(q.Rests) == 0 })), err
}
