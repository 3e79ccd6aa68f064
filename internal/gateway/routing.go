package gateway

import (
	"bytes"
	"cmp"
	"net/http"
	"slices"
	"strings"

	"magpie/internal/ledger"
	"magpie/internal/prompts"
	"magpie/internal/route"
	"magpie/internal/wire"
)

const maxSessionName = 128

func (c *call) header(name string) string {
	if values := c.http.Header[name]; len(values) > 0 {
		return values[0]
	}
	return ""
}

// identify finds the conversation and the session that a request belongs to.
func (c *call) identify() {
	if c.own != nil || c.row.Kind == kindCount || c.row.Kind == ledger.KindReplay {
		return
	}
	c.conversation = c.namedConversation()
	if session := cmp.Or(c.header("X-Magpie-Session"), c.conversation); len(session) <= maxSessionName {
		c.row.Session = session
	}
	if c.conversation == "" || len(c.conversation) > maxSessionName {
		c.conversation = prompts.HashConversation(c.request)
	}
	c.subagent = c.header("X-Claude-Code-Agent-Id")
	if thread := c.header("Thread-Id"); thread != c.conversation {
		c.subagent += thread
	}
}

// namedConversation is the agent's own name for the conversation, or "".
func (c *call) namedConversation() string {
	for _, header := range prompts.ConversationHeaders {
		if name := c.header(header); name != "" {
			return name
		}
	}
	return ""
}

// route orders the seats for the decoded request.
func (c *call) route() *wire.Error {
	r := c.request
	asked := route.Request{
		Model: r.Model, NewTurn: r.NewTurn(), Compact: c.compacting(), Effort: r.Thinking.Effort,
		Folders: c.folders, Text: c.classifierText,
	}
	if r.Thinking.On && asked.Effort == "" {
		asked.Effort = wire.EffortFor(int(cmp.Or(r.Thinking.Budget, int64(wire.EffortMedium.Budget()))))
	}
	asked.Tokens, asked.Images = r.Size()
	c.limit = r.MaxTokens
	c.choices = r.Choices
	c.row.NewTurn = asked.NewTurn
	if c.row.Session != "" && asked.NewTurn {
		c.row.Folder = r.Folder()
		if c.row.Folder != "" {
			c.rememberFolders(c.row.Folder) // a later request may be the first that a rule asks about
		}
	}
	if err := c.makePlan(&asked); err != nil {
		return err
	}
	// A plugin may run a program there, so nobody else's folder is passed on.
	if slices.ContainsFunc(c.plan.Seats, func(s route.Seat) bool { return s.Provider.Plugin != "" }) && c.own == nil && c.origin() == "local" {
		c.workFolder = r.Folder()
	}
	return nil
}

// classifierText is masked with the whole request in view: the classifier gets
// only a cutting, in which a secret may no longer look like one.
func (c *call) classifierText() string {
	r := c.request
	if c.snapshot.Masker != nil {
		body, _, err := c.mask(c.body.value, r.EachProse)
		if err == nil {
			r, err = c.decode(body)
		}
		if err != nil {
			return ""
		}
	}
	return r.LatestUserText()
}

func (c *call) makePlan(asked *route.Request) *wire.Error {
	c.tokens = asked.Tokens
	asked.Agent = c.caller.Agent
	asked.Conversation = c.conversation
	asked.Subagent = c.subagent
	asked.OwnToken = c.ownLogin()
	asked.Model = c.planModel(asked.Model, asked.OwnToken)
	asked.Account = cmp.Or(asked.Account, c.header("X-Magpie-Account"))
	choice := c.snapshot.Agents[c.caller.Agent]
	if c.caller.Connected {
		asked.AgentModel = cmp.Or(c.header("X-Magpie-Agent-Model"), choice.Model)
	}
	if c.caller.KeyID == "" {
		asked.AgentEffort = choice.Effort
	}
	if c.caller.Restricted() && c.own == nil {
		asked.Permit = c.caller
	}
	plan, err := c.g.options.Router.Plan(c.ctx, c.snapshot.Table, asked)
	if err == nil && c.own != nil {
		err = plan.DropWithheld(c.ctx)
	}
	why := &c.row.Why
	if err != nil {
		why.Reason = err.Message[:min(len(err.Message), 2*maxRecordedName)]
		return err
	}
	if c.own != nil && c.own.Once {
		plan.Seats = plan.Seats[:1]
	}
	c.plan = plan
	c.watch.Routed(plan)
	why.Resolved = plan.Resolved
	why.Reason = plan.Reason
	why.Order = plan.Order
	for i := 0; len(plan.Seats) > 1 && i < min(len(plan.Seats), ledger.MaxSeats); i++ {
		seat := &plan.Seats[i]
		why.Seats = append(why.Seats, ledger.SeatNote{Provider: seat.Provider.ID, Account: seat.Account.Name, Model: seat.Model.ID, Note: seat.Note})
	}
	c.masking = c.snapshot.Masker != nil && slices.ContainsFunc(plan.Seats, func(s route.Seat) bool { return !s.Provider.Unredacted })
	return nil
}

// summaryAsks are how agents ask a model to sum up their history.
var summaryAsks = []string{
	"create a detailed summary of the conversation", "CONTEXT CHECKPOINT COMPACTION", "<state_snapshot>",
	"prompt for continuing our conversation",
}

func (c *call) compacting() bool {
	r := c.request
	if c.row.Kind == kindCompact || strings.Contains(c.header("X-Codex-Turn-Metadata"), `"request_kind":"compaction"`) {
		return true
	}
	for i := len(r.Messages) - 1; i >= 2 && r.Messages[i].Role != wire.Assistant; i-- {
		for j := range r.Messages[i].Parts {
			text := r.Messages[i].Parts[j].Text
			if slices.ContainsFunc(summaryAsks, func(ask string) bool { return bytes.Contains(text[:min(len(text), 1024)], []byte(ask)) }) {
				return true
			}
		}
	}
	return false
}

// withoutEndlessRetry turns a 404 into a 400 for Gemini CLI's side requests, such as
// its web search. They name a model of Google's whatever is set, and after a 404 it
// asks for the same one again, at once and for ever.
func (c *call) withoutEndlessRetry(err *wire.Error) *wire.Error {
	if err.Status != http.StatusNotFound || c.stream || !strings.HasPrefix(c.header("User-Agent"), "GeminiCLI") {
		return err
	}
	return wire.Errorf(http.StatusBadRequest, err.Fault, "%s", err.Message)
}
