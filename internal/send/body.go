package send

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"mime/multipart"
	"net/http"
	"strings"

	"github.com/andybalholm/brotli"
	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zlib"
	"github.com/klauspost/compress/zstd"

	"github.com/offstage/offstage/internal/engine/tool"
	"github.com/offstage/offstage/internal/lang"
	"github.com/offstage/offstage/internal/lang/media"
)

// writeBody encodes a request's body as its Content-Type says, and returns that with any boundary.
func writeBody(a Attempt, contentType string) (body, completed string, err error) {
	as, value := media.Parse(contentType), a.Request.Body.Value
	object, isObject := value.(*lang.Dict)
	switch {
	case a.Tool.BodyText != nil:
		body, err = as.Encode(lang.Text(value))
	case as.Name != media.Form && as.Name != media.Multipart:
		body = string(lang.AppendJSON(nil, value))
	case !isObject:
		err = errors.New("only an object can be sent as a form")
	case as.Name == media.Form:
		body, err = as.WriteForm(media.Flatten(object))
	default:
		var parts strings.Builder
		w := multipart.NewWriter(&parts)
		err = w.SetBoundary(tool.Digest("boundary", a.Key)) // every attempt sends the same bytes
		for _, f := range media.Flatten(object) {
			err = errors.Join(err, w.WriteField(f.Name, f.Value))
		}
		err = errors.Join(err, w.Close())
		body, contentType = parts.String(), w.FormDataContentType()
	}
	return body, contentType, err
}

// decompress undoes an answer's Content-Encoding. One that names no compression, as "identity" does, changes nothing.
func decompress(resp *http.Response) (io.ReadCloser, error) {
	encoding := strings.ToLower(resp.Header.Get("Content-Encoding"))
	if encoding == "" {
		return io.NopCloser(resp.Body), nil
	}
	body := bufio.NewReader(resp.Body)
	if _, err := body.Peek(1); errors.Is(err, io.EOF) {
		return http.NoBody, nil
	}
	switch encoding {
	case "gzip", "x-gzip":
		return gzip.NewReader(body)
	case "deflate":
		return zlib.NewReader(body)
	case "br":
		return io.NopCloser(brotli.NewReader(body)), nil
	case "zstd":
		d, err := zstd.NewReader(body, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(tool.MaxResponseBytes))
		if err != nil {
			return nil, fmt.Errorf("zstd: %w", err)
		}
		return d.IOReadCloser(), nil
	}
	return io.NopCloser(body), nil
}

// ReadData gives r a body as JSON, or else as text under textKey. What is too large
// to keep is not built, and serves only for the tool's updates.
func ReadData(r *tool.Result, body []byte, textKey string) { readData(r, media.Type{}, body, textKey) }

// readData is ReadData for a body of a declared type. The fields of a form or of XML go beside the text.
func readData(r *tool.Result, as media.Type, body []byte, textKey string) {
	text := as.Decode(body)
	if data, err := lang.ParseJSONWithin(text, tool.MaxDataBytes); err == nil {
		r.Data.Value, r.Private.Numerals = data, lang.Numerals(text)
		return
	}
	fields, _ := as.Fields(body) // what is malformed is only text
	data := fields.Clone()
	if _, taken := data.Get(textKey); !taken {
		data.Set(textKey, strings.ToValidUTF8(string(text), "\ufffd"))
		if fields != nil && len(lang.AppendJSON(nil, data)) > tool.MaxDataBytes {
			data = fields
		} else if fields != nil {
			r.Source = textKey
		}
	}
	r.Data.Value = data
}
