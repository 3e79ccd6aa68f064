package confedit

import (
	"strings"
	"testing"
)

func TestOurItemsLeadAYAMLListAndLeaveNoTrace(t *testing.T) {
	key := Key{Path: Path{"list"}, Where: Match{"by", "us"}}
	for before, want := range map[string]string{
		"list: # all\n  # best\n  - z: 0.50 # why\n    a: 1\n  # - old\nnext: 1\n": "list: # all\n  - by: us\n    v: 2\n  # best\n  - z: 0.50 # why\n    a: 1\n  # - old\nnext: 1\n",

		"list:\n- text: |\n    - line\n": "list:\n- by: us\n  v: 2\n- text: |\n    - line\n",
		"list:\n  -\n    z: 1":           "list:\n  - by: us\n    v: 2\n  -\n    z: 1",
		"list: &all\n  - &one {z: 1}\n":  "list: &all\n  - by: us\n    v: 2\n  - &one {z: 1}\n",
		"list: [{z: 1}, b] # all\n":      "list: [{by: us, v: 2}, {z: 1}, b] # all\n",
		"list: []\nnext: 1\n":            "list:\n  - by: us\n    v: 2\nnext: 1\n",
	} {
		for _, eol := range []string{"\n", "\r\n"} {
			doc, err := Parse(YAML, []byte(strings.ReplaceAll(before, "\n", eol)))
			if err != nil {
				t.Fatal(err)
			}
			expect := func(want string, values ...[]byte) {
				for _, value := range values {
					if err := doc.Apply(Edit{Key: key, Value: value}); err != nil {
						t.Fatalf("%q: %v", before, err)
					}
				}
				if got := string(doc.Bytes()); got != strings.ReplaceAll(want, "\n", eol) {
					t.Errorf("%q became %q, want %q", before, got, want)
				}
			}
			expect(want, []byte(`[{"by":"us","v":1}]`), []byte(`[{"by":"us","v":2}]`))
			expect(before, nil)
		}
	}
}
