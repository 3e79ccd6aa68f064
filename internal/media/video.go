package media

import (
	"encoding/base64"
	"net/http"
	"strings"

	"magpie/internal/ledger"
	"magpie/internal/route"
	"magpie/internal/wire"
	"magpie/internal/wire/jsonx"
)

// A video is made in the background, and only the account that made it knows it.
// So the id that the caller gets names the seat too. Nothing is stored: the id
// outlives a restart, and the caller's rights are checked whenever it is used.
type video struct{ model, account, id string }

const (
	videoPrefix    = "video_"
	videoSeparator = "\n"
)

func (v video) String() string {
	joined := strings.Join([]string{v.model, v.account, v.id}, videoSeparator)
	return videoPrefix + base64.RawURLEncoding.EncodeToString([]byte(joined))
}

func readVideoID(text string) (*video, *wire.Error) {
	joined, err := base64.RawURLEncoding.DecodeString(strings.TrimPrefix(text, videoPrefix))
	parts := strings.Split(string(joined), videoSeparator)
	// The vendor's id becomes a part of a path, which it must not lead out of.
	if err != nil || len(parts) != 3 || strings.Trim(parts[2], ".") == "" || strings.Contains(parts[2], "..") {
		return nil, wire.Errorf(http.StatusNotFound, wire.FaultRequest, "%.100q is not the id of a video that was made through magpie", text)
	}
	return &video{model: parts[0], account: parts[1], id: parts[2]}, nil
}

// Answer is the vendor's reply as the caller gets it: a video's id comes to name its seat.
func (r *Request) Answer(reply jsonx.Value, seat *route.Seat) []byte {
	if r.endpoint.Kind != ledger.KindVideo {
		return reply.Raw()
	}
	for _, member := range []string{"id", "request_id"} {
		if id := reply.Get(member).String(); id != "" {
			made := video{model: seat.Provider.ID + "/" + seat.Model.ID, account: seat.Account.ID, id: id}
			return new(jsonx.Writer).Lit("{").Key(member).String(made.String()).Rest(reply, member).End().B
		}
	}
	return reply.Raw()
}
