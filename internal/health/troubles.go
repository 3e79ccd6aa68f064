package health

import (
	"time"

	"magpie/internal/ownlogin"
	"magpie/internal/problem"
	"magpie/internal/provider"
	"magpie/internal/route"
	"magpie/internal/wire"
)

// Troubles is what the configuration cannot tell of accounts, by provider and
// account id. An account with no trouble has no entry.
type Troubles map[string]map[string]Report

// Evidence is where troubles come from. It belongs to the process that sends the requests.
type Evidence struct {
	Records  *provider.Document
	Vault    *provider.Vault
	Router   *route.Router
	Refusals *Refusals
}

// Troubles looks at every account of the providers. It asks neither a vendor nor the keychain.
func (e Evidence) Troubles(providers []*provider.Provider) Troubles {
	troubles := Troubles{}
	for _, p := range providers {
		for _, a := range p.Accounts {
			report := e.account(p, a)
			if report.Level == OK {
				continue
			}
			if troubles[p.ID] == nil {
				troubles[p.ID] = map[string]Report{}
			}
			troubles[p.ID][a.ID] = report
		}
	}
	return troubles
}

func (e Evidence) account(p *provider.Provider, a *provider.Account) Report {
	if record := e.Records.Find(p.ID); record != nil && !p.HasSignIns() {
		if report := e.key(record, p, a); report.Level != OK {
			return report
		}
	}
	learned := e.Router.Health(p, a)
	if learned.LoginExpired { // only a Warning, since the next request may bring a new token
		return Report{Level: Warning, Reason: LoginExpired(p)}
	}
	for _, rest := range learned.Rests {
		if rest.Model == "" && rest.Fault != wire.FaultAuth { // a refusal has its own evidence, which an edit can end sooner
			return resting(p, a, rest)
		}
	}
	return Fine()
}

func (e Evidence) key(record *provider.Config, p *provider.Provider, a *provider.Account) Report {
	fix := Fix{AddKey, record.ID}
	keys := record.AllKeys()
	if len(keys) > 1 || record.Credentials != "" {
		fix.Action = EditAccounts
	}
	for _, key := range keys {
		if !key.InEnvironment() || key.ID() != a.ID {
			continue
		}
		if _, err := e.Vault.Reveal(record.ID, key); err != nil {
			return Report{Problem, problem.Describe(err), fix}
		}
	}
	refusal, refused := e.Refusals.find(record, a.ID)
	switch {
	case !refused:
		return Fine()
	case len(keys) == 0 && record.Credentials == "":
		return Report{Problem, problem.Say("health.wantsKey", "%s answers %d without a key", record.ID, refusal.Status), fix}
	case len(keys) == 1 && record.Credentials == "":
		return Report{Problem, problem.Say("health.refused", "%s refuses its key (%d)", record.ID, refusal.Status), fix}
	}
	return Report{Problem, problem.Say("health.refusedNamed", "%s refuses the key %s (%d)", record.ID, p.AccountTitle(a), refusal.Status), fix}
}

// LoginExpired tells that the agent's own sign-in, which p forwards, was refused. Only the agent can renew it.
func LoginExpired(p *provider.Provider) problem.Message {
	if p.TokenAgent() == ownlogin.Claude {
		return problem.Say("health.claudeExpired", "Claude Code's sign-in for %s has expired; /login in Claude Code renews it", p.ID)
	}
	return problem.Say("health.codexExpired", "Codex's sign-in for %s has expired; `codex login` renews it", p.ID)
}

// resting is only a Warning, since a seat at rest is still tried when there is no other.
func resting(p *provider.Provider, a *provider.Account, rest route.Rest) Report {
	until := rest.Until.Local().Format(time.DateTime)
	report := Report{Level: Warning, Fix: Fix{EditAccounts, p.ID}}
	switch rest.Fault {
	case wire.FaultCredit:
		report.Reason = problem.Say("health.noCredit", "the account %s of %s was out of credit at its last request", p.AccountTitle(a), p.ID)
	case wire.FaultQuota:
		report.Reason = problem.Say("health.noQuota", "the account %s of %s has used its allowance, and rests until %s", p.AccountTitle(a), p.ID, until)
	default:
		report.Reason = problem.Say("health.unreachable", "%s could not be reached at its last request", p.ID)
		report.Fix = Fix{}
	}
	return report
}
