package codec

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"time"

	commonpb "go.temporal.io/api/common/v1"
	"go.temporal.io/sdk/client"
	"go.temporal.io/sdk/converter"

	"github.com/offstage/offstage/internal/lang"
	"github.com/offstage/offstage/internal/secret/seal"
)

// QueryMask has a session mask a value, which is its sealed argument.
const QueryMask = "offstage.Mask"

const (
	// maskTimeout covers a worker's replay of a closed session.
	maskTimeout = 5 * time.Second
	// maxRequestBytes is Temporal's limit on a history, in base64.
	maxRequestBytes = 68 << 20
)

// What stands in the place of a value that is not shown.
const (
	hidden   = "(sealed)"
	wrongKey = "(sealed under a key that this gateway lacks)"
	unmasked = "(sealed until a worker can say what in it is secret)"
)

// Viewer serves Temporal's codec protocol. It decodes for people, and encodes only with Own.
type Viewer struct {
	// Keys may be nil.
	Keys     *seal.Keys
	Temporal client.Client
	// Own is the user's codec, if there is one.
	Own converter.PayloadCodec
}

// ServeHTTP answers a POST to a path that ends in /encode or /decode.
func (v Viewer) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	var codecs []converter.PayloadCodec
	if v.Own != nil {
		codecs = append(codecs, v.Own)
	}
	if v.Keys != nil && r.Header.Get(keepSealed) == "" {
		codecs = append(codecs, &viewing{Viewer: v, ctx: r.Context(), silent: map[string]bool{}})
	}
	r.Body = http.MaxBytesReader(w, r.Body, maxRequestBytes)
	converter.NewPayloadCodecHTTPHandler(codecs...).ServeHTTP(w, r)
}

// viewing is a Viewer's work on one request.
type viewing struct {
	Viewer
	ctx context.Context
	// silent holds the sessions that no worker has answered for.
	silent map[string]bool
}

func (*viewing) Encode(payloads []*commonpb.Payload) ([]*commonpb.Payload, error) {
	return payloads, nil
}

func (v *viewing) Decode(payloads []*commonpb.Payload) ([]*commonpb.Payload, error) {
	for _, p := range payloads {
		if string(p.GetMetadata()[converter.MetadataEncoding]) != converter.MetadataEncodingJSON || !encoded.Match(p.GetData()) {
			continue
		}
		if value, err := lang.ParseJSON(p.GetData()); err == nil {
			p.Data = lang.AppendJSON(nil, v.show(value))
		}
	}
	return payloads, nil
}

// show puts each sealed value in an object where its label says.
func (v *viewing) show(value lang.Value) lang.Value {
	object, ok := value.(*lang.Dict)
	if !ok {
		return value
	}
	shown, opened := lang.NewDict(), lang.NewDict()
	for name, field := range object.All() {
		text, _ := field.(string)
		box, sealed := asSealed(text)
		if !sealed {
			shown.Set(name, v.show(field))
			continue
		}
		switch content, label, why := v.open(box); {
		case why != "":
			shown.Set(name, why)
		case label.Field == "":
			return content
		default:
			opened.Set(label.Field, content)
		}
	}
	for name, content := range opened.All() {
		shown.Set(name, content)
	}
	return shown
}

// open returns a value with its secrets masked, or else what to show instead.
func (v *viewing) open(box []byte) (_ lang.Value, _ seal.Label, instead string) {
	data, label, err := v.Keys.Show(box)
	switch {
	case errors.Is(err, seal.ErrWrongKey):
		return nil, label, wrongKey
	case err != nil:
		return nil, label, hidden
	case label.Session != "" && string(data) != "null":
		if data, err = v.mask(label.Session, data); err != nil {
			return nil, label, unmasked
		}
	}
	value, err := lang.ParseJSON(data)
	if err != nil {
		return nil, label, hidden
	}
	return value, label, ""
}

func (v *viewing) mask(session string, data json.RawMessage) (masked json.RawMessage, _ error) {
	if v.silent[session] {
		return nil, context.DeadlineExceeded
	}
	ctx, cancel := context.WithTimeout(v.ctx, maskTimeout)
	defer cancel()
	began := time.Now()
	answer, err := v.Temporal.QueryWorkflow(ctx, session, "", QueryMask, seal.Seal(v.Keys, data))
	if err != nil {
		v.silent[session] = time.Since(began) > maskTimeout/2
		return nil, err
	}
	return masked, answer.Get(&masked)
}
