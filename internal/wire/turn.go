package wire

import (
	"slices"
	"strings"
)

// opensTurn reports whether a message is the user's own: text or media, and no
// tool result.
func (m *Message) opensTurn() bool {
	return m.Role == User && !Has(m.Parts, PartResult) && (Has(m.Parts, PartText) || Has(m.Parts, PartMedia))
}

// NewTurn reports whether the request opens a turn, as opposed to going on with
// a tool loop.
func (r *Request) NewTurn() (opens bool) {
	for i := len(r.Messages) - 1; i >= 0 && r.Messages[i].Role != Assistant; i-- {
		if Has(r.Messages[i].Parts, PartResult) {
			return false
		}
		opens = opens || r.Messages[i].opensTurn()
	}
	return opens
}

// FirstUserMessage is the message that began the conversation, or nil.
func (r *Request) FirstUserMessage() *Message {
	for i := range r.Messages {
		if r.Messages[i].Role == User {
			return &r.Messages[i]
		}
	}
	return nil
}

// LatestUserText is the text of the last user message that has any.
func (r *Request) LatestUserText() string {
	for i := range slices.Backward(r.Messages) {
		var texts []string
		for j := range r.Messages[i].Parts {
			if p := &r.Messages[i].Parts[j]; r.Messages[i].Role == User && p.Kind == PartText {
				texts = appendOwnWords(texts, p.Text.String())
			}
		}
		if len(texts) > 0 {
			return strings.Join(texts, "\n")
		}
	}
	return ""
}

// appendOwnWords leaves out the reminders that agents put among the user's words.
func appendOwnWords(texts []string, text string) []string {
	const open, end = "<system-reminder>", "</system-reminder>"
	if strings.Contains(text, open) {
		var own strings.Builder
		for {
			before, reminder, _ := strings.Cut(text, open)
			_, after, closed := strings.Cut(reminder, end)
			if !closed {
				break
			}
			own.WriteString(before)
			text = after
		}
		text = strings.TrimSpace(own.String() + text)
	}
	if text == "" {
		return texts
	}
	return append(texts, text)
}

// EachPart visits every part of the prompt in order, those inside results too.
func (r *Request) EachPart(visit func(*Part)) {
	eachPart(r.System, visit)
	for i := range r.Messages {
		eachPart(r.Messages[i].Parts, visit)
	}
}

func eachPart(parts []Part, visit func(*Part)) {
	for i := range parts {
		eachPart(parts[i].Content, visit)
		visit(&parts[i])
	}
}

// TokensPerNode is what a message or a part takes besides its content.
const TokensPerNode = 4

// Size is a quick guess at the prompt's tokens, and whether it holds an image.
func (r *Request) Size() (tokens int, images bool) { return r.tokens(guessTokens) }

// Size is the part's share of its request's Size, without the parts in its Content.
func (p *Part) Size() int { return p.tokens(guessTokens) }

// Size is the tool's share of its request's Size.
func (t *Tool) Size() int { return t.tokens(guessTokens) }

// CountTokens estimates the prompt's tokens, erring on the high side: an agent
// that believes too low a count compacts too late.
func (r *Request) CountTokens() int {
	tokens, _ := r.tokens(countTokens)
	return tokens
}

func (r *Request) tokens(count func([]byte) int) (tokens int, images bool) {
	r.EachPart(func(p *Part) {
		tokens += p.tokens(count)
		images = images || (p.Kind == PartMedia && p.Media.Image)
	})
	for i := range r.Tools {
		tokens += r.Tools[i].tokens(count)
	}
	return tokens + TokensPerNode*len(r.Messages) + count(r.Format.Schema.Raw()), images
}

func (p *Part) tokens(count func([]byte) int) int {
	const perImage, base64PerToken = 1600, 25
	tokens := TokensPerNode + count(p.Text) + count(p.Name)
	switch {
	case p.Kind == PartCall:
		tokens += count(p.Input.Raw())
	case p.Kind == PartOpaque:
		tokens += count(p.Src.Raw())
	case p.Kind == PartMedia && p.Media.Image:
		tokens += perImage
	case p.Kind == PartMedia:
		tokens += max(perImage, len(p.Media.Data)/base64PerToken)
	}
	return tokens
}

func (t *Tool) tokens(count func([]byte) int) int {
	return 3*TokensPerNode + count(t.Name) + count(t.Description) + count(t.Schema.Raw())
}

// guessTokens charges a token for each four bytes, and so reads none of them.
func guessTokens(text []byte) int { return (len(text) + 3) / 4 }

// countTokens charges a token for each four letters of a lower-case run, each
// two digits, each capital or sign, and each two bytes beyond ASCII.
func countTokens(text []byte) int {
	quarters := 0
	inWord := false
	for _, c := range text {
		lower := c >= 'a' && c <= 'z'
		switch {
		case lower && inWord, c == ' ', c == '\\':
			quarters++
		case lower, c >= '0' && c <= '9', c >= 0x80:
			quarters += 2
		default:
			quarters += 4
		}
		inWord = lower
	}
	return (quarters + 3) / 4
}
