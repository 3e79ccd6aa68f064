package cli

import (
	"bytes"
	"context"
	"errors"
	"io"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/spf13/cobra"

	"magpie/internal/app"
	"magpie/internal/control"
	"magpie/internal/format"
	"magpie/internal/ops/usage"
)

func statuslineCommand(c *CLI) *cobra.Command {
	return c.withJSON(&cobra.Command{
		Use:   "statusline",
		Short: "Give Claude Code's status line the model that answered, the cost and the allowance",
		Long: `Print the model that last answered a session of Claude Code, what the session has
cost, and what is left of that model's plan. Claude Code runs it, given this in its settings.json:

  "statusLine": {"type": "command", "command": "magpie statusline"}`,
		Example: `  echo '{"session_id": "…"}' | magpie statusline`,
		PreRun:  c.withoutDatabase,
		RunE: c.run(func(ctx context.Context, a *app.App, _ []string) error {
			var session struct {
				ID    string `json:"session_id"`
				Model struct {
					Name string `json:"display_name"`
				} `json:"model"`
			}
			if c.interactive() || readStatusInput(c.In, &session) != nil {
				return usagef("it reads the JSON that Claude Code gives a status line, on standard input")
			}
			status, err := a.Usage.SessionStatus(ctx, "claude", session.ID)
			if errors.Is(err, control.ErrNoGateway) && !c.asJSON { // a failure would only blank the line
				c.printf("%s\n", joinKnown(" · ", session.Model.Name, "magpie is not running"))
				return nil
			}
			if err != nil {
				return err
			}
			return c.show(status, func() { c.printf("%s\n", statusLine(&status, session.Model.Name)) })
		}),
	})
}

// readStatusInput allows the byte-order mark of a PowerShell pipe, and a title that was cut inside an emoji.
func readStatusInput(in io.Reader, session any) error {
	const longestInput = 1 << 20
	data, err := io.ReadAll(io.LimitReader(in, longestInput))
	if err != nil {
		return err
	}
	return json.Unmarshal(bytes.TrimPrefix(data, []byte("\uFEFF")), session, jsontext.AllowInvalidUTF8(true))
}

func statusLine(status *usage.SessionStatus, chosen string) string {
	if status.Model == "" {
		return chosen
	}
	model := status.Model + prefixed(", answered by ", status.Substitute)
	left := ""
	if w := status.Window; w != nil {
		left = w.Name + " " + format.Percent(*w.Remaining) + " left"
		if w.ResetsAt.After(time.Now()) {
			left += " until " + format.Time(w.ResetsAt, time.Now())
		}
	}
	return joinKnown(" · ", model, status.Totals.CostText(), left)
}
