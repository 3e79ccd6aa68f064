//go:build !race

// The race detector makes JavaScript about seven times slower, which would spend a hook's time.

package plugins_test

import (
	"math/rand/v2"
	"strings"
	"testing"

	"magpie/internal/wire"
)

func TestWordGuardReadsALongPromptForAThousandWords(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	word := func(length int) string {
		letters := make([]byte, length)
		for i := range letters {
			letters[i] = byte('a' + random.IntN(26))
		}
		return string(letters)
	}
	words := []string{"Project Kestrel"}
	for range 1000 {
		words = append(words, word(9))
	}
	var prompt strings.Builder
	for prompt.Len() < 400_000 {
		prompt.WriteString(word(2+random.IntN(6)) + " ")
	}
	x := begin(load(t, "word-guard", `{"words":["`+strings.Join(words, `","`)+`"]}`), wire.Chat)
	_, refusal := x.OnRequest(indexed(`{"messages":[{"role":"user","content":"日` + prompt.String() + `project kestrel"}]}`))
	if refusal == nil || !strings.HasSuffix(refusal.Message, "blocked word: project kestrel") {
		t.Errorf("got %v", refusal)
	}
}
