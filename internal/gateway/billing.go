package gateway

import (
	"cmp"
	"net/http"

	"magpie/internal/access"
	"magpie/internal/gateway/pricing"
	"magpie/internal/ledger"
	"magpie/internal/wire"
)

const (
	// unknownOutput is reserved for a reply when neither request nor model has a limit.
	unknownOutput = 16384
	// These keep an absurd request from overflowing a reservation.
	mostOutput  = 1 << 24
	mostChoices = 1 << 10

	bytesPerToken = 4
)

// billing is what a try keeps between reserve and bill. A try has one exchange
// with its vendor, or one for each round of searches.
type billing struct {
	settle    func(used access.Spend) // nil unless the caller has a named key
	charge    ledger.Charge           // for the exchanges so far
	exchanged bool                    // there has been one
	textBytes int64                   // of their replies
	brokeOff  bool                    // an unstreamed reply began, and did not end
	reasons   pricing.Reasons
}

// reserve sets the most that a try can cost aside from a named key's limits.
func (c *call) reserve(t *try) *wire.Error {
	if c.caller.KeyID == "" {
		return nil
	}
	input := int64(c.tokens)
	output := min(cmp.Or(c.limit, int64(t.Model.Output), unknownOutput), mostOutput)
	output *= max(1, min(c.choices, mostChoices))
	price := t.Model.Price.At(input, wire.ModeAsked(c.body.value))
	settle, refusal := c.g.options.Guard.Reserve(c.ctx, c.caller, t.Provider.ID+"/"+t.Model.ID, input, output, price)
	if refusal != nil {
		return t.skip(keyRefusalNote(refusal), refusal)
	}
	t.billing.settle = settle
	return nil
}

func keyRefusalNote(refusal *wire.Error) string {
	switch refusal.Fault {
	case wire.FaultKeyLimit:
		return "the caller's key is at its limit"
	case wire.FaultNoPrice:
		return "the caller's key has a limit of cost, and this model has no price"
	default:
		return "what the caller's key has spent cannot be read"
	}
}

// charge adds an exchange to its try's bill. reply is as much as came of the
// vendor's answer, asked the mode that the request named, and err how it ended.
func (c *call) charge(t *try, reply *wire.Reply, asked wire.Mode, err *wire.Error) {
	b := &t.billing
	if t.prompt != nil && !b.exchanged && (err == nil || reply.Usage.Prompt() > 0) {
		c.row.Miss = t.prompt.Taken(reply.Usage, t.Model.Price, asked)
		c.row.Context = t.prompt.Context
	}
	b.exchanged = true
	t.usage.Add(reply.Usage)
	t.stop = reply.Stop

	var textBytes int64
	if reply.Created != 0 { // it has begun
		textBytes = c.out.textBytes() - b.textBytes
		b.textBytes += textBytes
	}
	told := reply.Usage != wire.Usage{} || len(reply.Billing.Steps) > 0
	if err != nil && !told && textBytes == 0 && !b.brokeOff && !vendorWorked(reply, err) {
		return
	}

	var usage wire.Usage
	usage.Add(reply.Usage)
	cutShort := err != nil && reply.Billing.Cost == nil
	guessed := cutShort
	if usage.Prompt() == 0 && len(reply.Billing.Steps) == 0 {
		usage.Input = int64(c.tokens)
		guessed = true
	}
	if written := (textBytes + bytesPerToken - 1) / bytesPerToken; written > usage.Output && (cutShort || usage.Output == 0) {
		usage.Output = written
		guessed = true
	}
	charge := b.reasons.Price(t.Seat, usage, &reply.Billing, asked)
	charge.Estimated = charge.Estimated || guessed
	b.charge.Add(charge)
}

// vendorWorked reports whether a vendor must have read the prompt of an exchange
// that failed with no content and no counts. One that refuses bills nothing. One
// that is left waiting, or whose reply breaks off, has done the work.
func vendorWorked(reply *wire.Reply, err *wire.Error) bool {
	if err.FromVendor {
		return false
	}
	abandoned := err.Fault == wire.FaultCanceled || err.Status == http.StatusGatewayTimeout
	return abandoned || reply.Created != 0
}

// bill charges a try that has ended to the caller's key and to the call's row.
func (c *call) bill(t *try, err *wire.Error) {
	b := &t.billing
	if sent := t.record.API != ""; sent && !b.exchanged {
		c.charge(t, &wire.Reply{}, "", err)
	}
	t.record.Pricing = b.reasons.String()
	if b.settle != nil {
		b.settle(spendOf(b.charge))
	}
	if err == nil {
		c.row.Add(b.charge)
		return
	}
	if b.charge == (ledger.Charge{}) {
		return
	}
	failed := ledger.FailedTry{
		Index: len(c.row.Why.Tries), Provider: t.Provider.ID, Model: t.Model.ID, ProviderKeyID: t.Account.ID, Charge: b.charge,
	}
	if t.Account.Subscription {
		failed.ProviderAccount = t.Account.Name
	} else {
		failed.ProviderKeyName = t.Account.Name
	}
	c.row.FailedTries = append(c.row.FailedTries, failed)
}

func spendOf(charge ledger.Charge) access.Spend {
	spend := access.Spend{Usage: charge.Usage, Cost: charge.Cost}
	if charge.Estimated {
		spend.Estimated = 1
	}
	if charge.Unpriced {
		spend.Unpriced = 1
	}
	return spend
}
