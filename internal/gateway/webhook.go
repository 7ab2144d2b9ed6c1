package gateway

import (
	"bytes"
	"cmp"
	"encoding/base64"
	"encoding/json"
	"errors"
	"net/http"
	"strings"

	"github.com/offstage/offstage/client"
	"github.com/offstage/offstage/client/wire"
	"github.com/offstage/offstage/internal/lang"
	"github.com/offstage/offstage/internal/lang/media"
)

// hookRoute is a session's webhook URL and a name. It is the one route that a token guards, and not the API key.
const hookRoute = "POST " + wire.WebhookPath + "{session}/{token}/{name}"

func (g *gateway) webhook(r *http.Request) (wire.Turn, error) {
	in, err := readWebhook(r)
	if err != nil {
		return wire.Turn{}, err
	}
	return g.send(r, in)
}

// hook takes a third party's webhook. It answers once that is stored, and tells nothing of the call:
// the sender may be in the middle of answering one of the session's own tools.
func (g *gateway) hook(r *http.Request) (map[string]bool, error) {
	id, err := base64.RawURLEncoding.DecodeString(r.PathValue("session"))
	s := g.Client.Session(string(id))
	if err != nil || wire.CheckSessionID(s.ID()) != nil {
		err = client.ErrNotFound
	} else {
		err = s.CheckWebhookToken(r.Context(), r.PathValue("token"))
	}
	if err != nil {
		return nil, g.hookProblem(r, err)
	}
	in, err := readWebhook(r)
	if err != nil {
		return nil, err
	}
	if delivery := deliveryID(r.Header, in.Payload); delivery != "" {
		in.ID = "webhook:" + digest(in.Name, delivery)
	}
	if _, err := s.Signal(r.Context(), in); err != nil {
		return nil, g.hookProblem(r, err)
	}
	return map[string]bool{"ok": true}, nil
}

// hookProblem words an error for a stranger, who may learn neither which sessions there are nor what lies behind the gateway.
func (g *gateway) hookProblem(r *http.Request, err error) *problem {
	p := g.problemFor(r, err)
	switch {
	case errors.Is(err, client.ErrNotFound):
		p.Message = "no session has this webhook URL"
	case p.status >= http.StatusInternalServerError:
		p.Message = "the webhook may not have been stored; send it again"
	}
	return p
}

// readWebhook gives a form or XML as the JSON that a handler reads.
func readWebhook(r *http.Request) (wire.Input, error) {
	body, err := readBody(r, wire.MaxInputBytes)
	as := media.Parse(r.Header.Get("Content-Type"))
	in := wire.Input{Kind: wire.KindWebhook, Name: r.PathValue("name"), Payload: as.Decode(body)}
	if err != nil || len(body) == 0 || json.Valid(in.Payload) { // curl calls JSON a form unless it is told otherwise
		return in, err
	}
	fields, err := as.Fields(body)
	if err != nil {
		return in, badRequest("%v", err)
	}
	if fields == nil || bytes.IndexAny(bytes.TrimSpace(body), "{[") == 0 {
		return in, badRequest("a webhook's body must be JSON, empty, or a form or XML with its Content-Type")
	}
	in.Payload = lang.AppendJSON(nil, fields)
	return in, nil
}

// deliveryHeaders are those in which senders repeat an id when they send a webhook again.
var deliveryHeaders = []string{"Idempotency-Key", "Webhook-Id", "Svix-Id", "I-Twilio-Idempotency-Token", "X-GitHub-Delivery", "X-Shopify-Webhook-Id"}

// deliveryID returns what a redelivery has in common with the first delivery and with no other, or "".
func deliveryID(header http.Header, payload []byte) string {
	for _, name := range deliveryHeaders {
		if id := header.Get(name); id != "" {
			return id
		}
	}
	value, _ := lang.ParseJSON(payload)
	fields, _ := value.(*lang.Dict)
	text := func(name string) string {
		if v, _ := fields.Get(name); v != nil {
			return lang.Text(v)
		}
		return ""
	}
	event, id := cmp.Or(text("event_id"), text("eventId")), text("id")
	switch {
	case strings.HasPrefix(id, "evt_"):
		return id
	case event != "" || id != "" && fields.Len() > 1:
		// This may be the id of a payment or an appointment, whose next event differs in some
		// other field. An id that comes alone says "look again", and is the same for each change.
		return string(payload)
	}
	return ""
}
