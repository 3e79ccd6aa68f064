package host

import (
	"context"
	"net/http"

	"github.com/go-json-experiment/json"

	"magpie/internal/allowance"
	"magpie/internal/provider"
)

// meterReader reads the allowance of a plan that magpie knows, for a plugin that
// does not tell it. It is nil for any other.
func (a *account) meterReader(in *signIn) func(context.Context) (*provider.Quota, error) {
	meter, _ := a.meterOf(in.auth)
	if meter == nil || a.host.Transport == nil {
		return nil
	}
	return func(ctx context.Context) (*provider.Quota, error) {
		// The token is taken as it is, since a look at the allowance is not worth starting Bun for.
		return meter.Ask(ctx, func(req *http.Request) (*http.Response, error) {
			_, header := a.meterOf(a.host.signIns.get(a.key).auth)
			for name, value := range header {
				req.Header.Set(name, value)
			}
			return a.host.Transport(a.proxy).RoundTrip(req)
		})
	}
}

func (a *account) meterOf(auth []byte) (*provider.Meter, map[string]string) {
	var place struct {
		Enterprise any `json:"enterpriseUrl"`
	}
	_ = json.Unmarshal(auth, &place, lenient) // most sign-ins have none
	c := readCredential(auth)
	if c.kind != "oauth" {
		return nil, nil
	}
	enterprise := place.Enterprise != nil && place.Enterprise != any("")
	return allowance.ForSignIn(a.provider.ID, allowance.SignIn{Access: c.access, Refresh: c.refresh, AccountID: c.accountID, Enterprise: enterprise})
}
