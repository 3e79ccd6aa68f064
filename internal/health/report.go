// Package health says whether an account, provider, model, group or gateway key
// can serve a request, and what mends it if not. Nothing else decides that, so
// the terminal and the window cannot disagree.
//
// Health is derived each time from the configuration and from what vendors have
// answered. Only their refusals of keys are stored.
package health

import "magpie/internal/problem"

// Level is how well something works.
type Level string

// The levels.
const (
	OK      Level = "ok"
	Warning Level = "warning" // it serves, but not as it was set up to
	Problem Level = "problem" // its requests fail
	Off     Level = "off"     // the user has switched it off
)

// Report is the health of one thing.
type Report struct {
	Level  Level           `json:"level"`
	Reason problem.Message `json:"reason,omitzero"`
	Fix    Fix             `json:"fix,omitzero"`
}

// Fine is the Report of something with nothing wrong.
func Fine() Report { return Report{Level: OK} }

// Serves reports whether a request is worth sending.
func (r Report) Serves() bool { return r.Level == OK || r.Level == Warning }

// Troubled reports whether there is anything to tell the user.
func (r Report) Troubled() bool { return r.Level == Warning || r.Level == Problem }

// Action is a kind of thing that the user can do.
type Action string

// The actions, each with what its Fix is Of.
const (
	AddKey        Action = "addKey"        // a provider
	SignIn        Action = "signIn"        // a provider
	SwitchOn      Action = "switchOn"      // a provider
	EditAccounts  Action = "editAccounts"  // a provider
	EditModels    Action = "editModels"    // a provider
	EditFallbacks Action = "editFallbacks" // a provider
	EditGroup     Action = "editGroup"     // a group
	EditKey       Action = "editKey"       // a gateway key
	Reconnect     Action = "reconnect"     // an agent
	Disconnect    Action = "disconnect"    // an agent
	ChooseModel   Action = "chooseModel"   // an agent
	SaveProfile   Action = "saveProfile"   // a profile
	TurnOnSetting Action = "turnOnSetting" // a setting
)

// Fix is the one action that mends a Report. The zero Fix is for what only
// passes with time, or lies outside magpie.
type Fix struct {
	Action Action `json:"action"`
	Of     string `json:"of"`
}

// Advice words the fix.
func (f Fix) Advice() problem.Message {
	switch f.Action {
	case AddKey:
		return problem.Say("fix.addKey", "`magpie provider key %s` gives it a key", f.Of)
	case SignIn:
		return problem.Say("fix.signIn", "`magpie login %s` signs in", f.Of)
	case SwitchOn:
		return problem.Say("fix.switchOn", "`magpie provider on %s` turns it on", f.Of)
	case EditAccounts:
		return problem.Say("fix.editAccounts", "`magpie provider %s` shows its accounts; `magpie provider key` and `magpie provider account` change them", f.Of)
	case EditModels:
		return problem.Say("fix.editModels", "`magpie provider refresh %s` asks for its models; `magpie provider models %[1]s <id>…` names them", f.Of)
	case EditFallbacks:
		return problem.Say("fix.editFallbacks", "`magpie provider fallback %s <provider/model>…|none` names others", f.Of)
	case EditGroup:
		return problem.Say("fix.editGroup", "`magpie group %s` shows its members; `magpie group set` changes them", f.Of)
	case EditKey:
		return problem.Say("fix.editKey", "`magpie gateway-key models|accounts|limit %s …` changes what it may use", f.Of)
	case Reconnect:
		return problem.Say("fix.reconnect", "`magpie %s on` connects it again; `magpie %[1]s default` puts back what it had", f.Of)
	case Disconnect:
		return problem.Say("fix.disconnect", "bring the plugin back, or `magpie %s default` to put back what the agent had", f.Of)
	case ChooseModel:
		return problem.Say("fix.chooseModel", "`magpie %s [<field>] <model>` chooses another model", f.Of)
	case SaveProfile:
		return problem.Say("fix.saveProfile", "set the agents as you want them, then `magpie save %s`", f.Of)
	case TurnOnSetting:
		return problem.Say("fix.turnOnSetting", "`magpie settings set %s true` turns it on", f.Of)
	}
	return problem.Message{}
}
