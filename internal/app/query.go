package app

import (
	"context"
	"errors"
	"fmt"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"magpie/internal/control"
)

// ErrNoGateway says that no gateway runs on this config folder.
var ErrNoGateway = control.ErrNoGateway

// A query asks the running gateway for something that lives in its memory.
// Declare one as a constant, answer it when the server starts, and ask it from
// any process. In and Out travel as JSON.
type query[In, Out any] string

// none is the input or output of a query that has none.
type none struct{}

type answerFunc func(context.Context, jsontext.Value) (any, error)

// answer makes the server answer q. ctx ends if the asker hangs up.
func (q query[In, Out]) answer(s *Server, f func(context.Context, In) (Out, error)) {
	s.answers.Store(string(q), answerFunc(func(ctx context.Context, raw jsontext.Value) (any, error) {
		var in In
		if err := json.Unmarshal(raw, &in); err != nil {
			return nil, err
		}
		return f(ctx, in)
	}))
}

// ask returns the gateway's answer, or ErrNoGateway. It works in the gateway's
// own process too.
func (q query[In, Out]) ask(ctx context.Context, a *App, in In) (out Out, err error) {
	question := control.Question{Query: string(q)}
	if question.In, err = json.Marshal(in); err != nil {
		return out, err
	}
	var answer control.Answer
	if s := a.server.Load(); s != nil {
		answer = s.respond(ctx, question)
	} else if answer, err = control.Ask(ctx, a.Dir, question); err != nil {
		return out, err
	}
	switch {
	case answer.Field != nil:
		return out, answer.Field
	case answer.NotFound:
		return out, notFoundError(answer.Error)
	case answer.Error != "":
		return out, errors.New(answer.Error)
	}
	err = json.Unmarshal(answer.Out, &out)
	return out, err
}

// askOr is ask, with local to answer when no gateway runs.
func (q query[In, Out]) askOr(ctx context.Context, a *App, in In, local func(context.Context, In) (Out, error)) (Out, error) {
	out, err := q.ask(ctx, a, in)
	if errors.Is(err, ErrNoGateway) {
		return local(ctx, in)
	}
	return out, err
}

func (s *Server) respond(ctx context.Context, question control.Question) (answer control.Answer) {
	stored, _ := s.answers.Load(question.Query)
	f, ok := stored.(answerFunc)
	if !ok {
		answer.Error = fmt.Sprintf("the running gateway cannot answer %q; restart it", question.Query)
		return answer
	}
	out, err := f(ctx, question.In)
	if err == nil {
		answer.Out, err = json.Marshal(out, jsontext.AllowInvalidUTF8(true))
	}
	if err != nil {
		answer = control.Answer{Error: err.Error(), NotFound: errors.Is(err, ErrNotFound)}
		answer.Field, _ = errors.AsType[*FieldError](err)
	}
	return answer
}
