package host_test

import (
	"fmt"
	"regexp"
	"strings"
	"testing"

	"magpie/internal/plugin/host"
)

// converse signs in to "p", and returns the steps as text and the account's key.
func (r *rig) converse(method int, answers ...string) (steps []string, key string, err error) {
	d := must(r.SignIn(r.t.Context(), "p", method))
	for step := range d.Steps {
		steps = append(steps, strings.Join(strings.Fields(fmt.Sprint(step.Kind, " ", step.Message, " ", step.URL, step.Placeholder, " ", step.Problem)), " "))
		if step.Kind != host.StepNotice {
			d.Answer(step.Number, answers[0])
			answers = answers[1:]
		}
	}
	_, key, err = d.Finish("")
	return steps, key, err
}

func TestSignInMethods(t *testing.T) {
	r := newRig(t)
	r.addProvider(`methods: [
  { type: "api", label: "API key", placeholder: "p-…", prompts: [
    { type: "select", key: "region", message: "Region", options: [{ label: "A", value: "a" }, { label: "B", value: "b" }] },
    { type: "text", key: "team", message: "Team", when: { key: "region", op: "eq", value: "a" }, validate: (v) => v.startsWith("t-") ? undefined : "Starts with t-" },
    { type: "text", key: "city", message: "City", when: { key: "region", op: "neq", value: "a" } },
    { type: "text", key: "never", message: "Never", condition: (inputs) => !inputs.region },
  ] },
  { type: "api", label: "Checked", authorize: ({ key }) => key === "good" ? { type: "success", metadata: { email: "e" } } : { type: "failed", error: key + " is wrong" + "!".repeat(600) } },
  { type: "api", prompts: [{ type: "password", key: "pat", message: "Token" }], authorize: ({ pat }) => ({ type: "success", key: pat + "2" }) },
  { type: "oauth", authorize: (inputs) => ({ url: "https://p.example", instructions: "Inputs: " + inputs, method: "auto",
    callback: () => ({ type: "success", refresh: "r", access: "a", expires: 1, own: true, provider: "unknown" }) }) },
  { type: "oauth", authorize: () => ({ url: "https://p.example", method: "code", callback: (code) => code ? { type: "success", key: code } : { type: "failed" } }) },
]`)
	for _, c := range []struct {
		method         int
		answers        []string
		steps, outcome string
	}{
		{0, []string{"a", "bad", "t-1", "k"}, "select Region|text Team|text Team Starts with t-|password P API key p-…", "map[key:k metadata:map[region:a team:t-1] type:api]"},
		{0, []string{"b", "Oslo", "k"}, "select Region|text City|password P API key p-…", "map[key:k metadata:map[city:Oslo region:b] type:api]"},
		{1, []string{"good"}, "password Checked", "map[key:good metadata:map[email:e] type:api]"},
		{1, []string{"mistyped"}, "password Checked", "the sign-in failed: " + ("[secret] is wrong" + strings.Repeat("!", 600))[:500]},
		{2, []string{"k"}, "password Token", "map[key:k2 type:api]"},
		{3, nil, "notice Inputs: undefined https://p.example", "map[access:a expires:1 own:true refresh:r type:oauth]"},
		{4, []string{"pasted"}, "notice https://p.example|text Code", "map[key:pasted type:api]"},
		{4, []string{""}, "notice https://p.example|text Code", "the sign-in failed: the plugin gave no reason"},
	} {
		r.signIn("")
		steps, _, err := r.converse(c.method, c.answers...)
		same(t, strings.Join(steps, "|"), c.steps)
		if err != nil {
			same(t, []any{err, r.saved()}, []any{c.outcome, "map[]"})
		} else {
			same(t, r.saved()["p"], c.outcome)
		}
	}
}

const savesWhatIsTyped = `methods: [{ type: "oauth", authorize: () => ({ method: "code", callback: (code) => ({ type: "success", ...JSON.parse(code) }) }) }]`

func TestWhichAccountASignInReplaces(t *testing.T) {
	r := newRig(t)
	r.addProvider(savesWhatIsTyped)
	key := func(result string) string {
		_, key, err := r.converse(0, result)
		same(t, err, nil)
		return key
	}
	same(t, key(`{"refresh": "1", "accountId": "ada", "uid": 1}`), "p")
	same(t, key(`{"refresh": "2", "accountId": "ada"}`), "p")
	same(t, key(`{"refresh": "3", "accountId": "ada", "uid": 1}`), "p")
	namesake, anonymous := key(`{"refresh": "4", "accountId": "ada", "uid": 2}`), key(`{"key": "5"}`)
	same(t, key(`{"key": "5"}`), anonymous)
	if pattern := regexp.MustCompile(`^p#[0-9a-f]{6}$`); !pattern.MatchString(namesake) || anonymous <= namesake {
		t.Errorf("later accounts got the keys %s and %s", namesake, anonymous)
	}

	same(t, r.SignOut("p"), nil)
	same(t, must(r.Accounts("p")), []string{"ada (" + namesake + ")", anonymous})
}

func TestASignInCanBeForAnotherProvider(t *testing.T) {
	r := newRig(t)
	r.addProvider(savesWhatIsTyped)
	r.add("q.js", `export default () => ({ auth: { provider: "q" } })`)
	_, key, err := r.converse(0, `{"key": "k", "provider": "q"}`)
	same(t, []any{key, err, r.saved()}, "[q <nil> map[q:map[key:k type:api]]]")
}

func TestSavingDuringASignInSparesOtherAccounts(t *testing.T) {
	r := newRig(t)
	r.signIn(oneKey)
	r.addProvider(`methods: [{ type: "oauth", authorize: () => ({ method: "auto", async callback() {
  await client.auth.set({ path: { id: "p" }, body: { type: "api", key: "early" } })
  return { type: "success", key: "final" }
} }) }]`)
	_, key, _ := r.converse(0)
	saved := r.saved()
	same(t, []any{len(saved), saved["p"]["key"], saved[key]["key"]}, "[2 first-key final]")
}

func TestAnUnreadableFileIsNeverWrittenOver(t *testing.T) {
	r := newRig(t)
	r.addProvider("")
	r.write(r.dir.Path("plugin-auth.json"), "{\n\"p\": oops}")
	_, _, err := r.converse(0, "key")
	contains(t, fmt.Sprint(err), "plugin-auth.json: line 2")
}
