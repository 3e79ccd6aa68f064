package fit

import (
	"bytes"

	"magpie/internal/wire"
)

// Shape is what a request needs of a model. It holds nothing of the prompt.
type Shape struct {
	API   wire.API // the agent's
	Bound bool     // it cannot be translated

	Tools, ForcedTool, Search bool // Tools leaves out web search
	Images, Files             bool // Files leaves out images and sound
	Thinking                  bool
}

// ShapeOf reads a request as the agent sent it.
func ShapeOf(r *wire.Request) Shape {
	s := Shape{API: r.API, Bound: r.Bound != "", ForcedTool: r.ToolChoice.Forced(), Thinking: r.Thinking.On}
	for i := range r.Tools {
		if r.Tools[i].Kind == wire.ToolSearch {
			s.Search = true
		} else {
			s.Tools = true
		}
	}
	for i := range r.Messages {
		s.addMedia(r.Messages[i].Parts)
	}
	return s
}

func (s *Shape) addMedia(parts []wire.Part) {
	for i := range parts {
		switch p := &parts[i]; {
		case p.Kind == wire.PartResult:
			s.addMedia(p.Content)
		case p.Kind != wire.PartMedia:
		case p.Media.Image:
			s.Images = true
		case !bytes.HasPrefix(p.Media.MIME, []byte("audio")):
			s.Files = true
		}
	}
}

// IsPlain reports whether the request has neither tools nor files.
func (s Shape) IsPlain() bool { return !s.Tools && !s.Search && !s.Files }

func (s Shape) meets(c Condition) bool {
	switch c {
	case WithTools:
		return s.Tools
	case WithForcedTool:
		return s.ForcedTool
	case WithThinking:
		return s.Thinking
	case WithFiles:
		return s.Files
	}
	return c == ""
}

// Loses reports whether the target's request would go without its images, or
// without its web search. standIn says that the gateway can do the searching.
func Loses(target *Target, standIn bool) bool {
	standIn = standIn || target.Gateway
	var t traits
	t.load(target)
	shape := target.Shape
	return (shape.Images && t.textOnly) || (shape.Search && !standIn && !t.sendsSearch(shape.API == target.API, shape.Tools))
}
