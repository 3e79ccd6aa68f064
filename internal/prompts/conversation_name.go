package prompts

import (
	"crypto/sha256"
	"encoding/hex"
	"strconv"

	"magpie/internal/wire"
)

// ConversationHeaders are where agents name their conversation, the best first.
var ConversationHeaders = []string{
	"X-Opencode-Session", "X-Session-Affinity", "X-Session-Id", "Session_id", "Session-Id", "X-Claude-Code-Session-Id", "X-Conversation-Id",
}

// HashConversation names a conversation by its first user message. A long part
// counts by its length and its two ends, so that a large file costs nothing.
func HashConversation(r *wire.Request) string {
	const end = 8 << 10
	h := sha256.New()
	add := func(b []byte) {
		if len(b) > 2*end {
			h.Write(b[:end])
			h.Write(strconv.AppendInt(nil, int64(len(b)), 10))
			b = b[len(b)-end:]
		}
		h.Write(b)
	}
	if first := r.FirstUserMessage(); first == nil {
		add(r.Src.Raw())
	} else {
		for i := range first.Parts {
			add(first.Parts[i].Text)
			if first.Parts[i].Media != nil {
				add(first.Parts[i].Media.Data)
			}
		}
	}
	var sum [sha256.Size]byte
	return string(hex.AppendEncode(append(make([]byte, 0, 32), "magpie-"...), h.Sum(sum[:0])[:12]))
}
