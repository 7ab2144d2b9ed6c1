package send_test

import (
	"bytes"
	"compress/gzip"
	"compress/zlib"
	"encoding/xml"
	"io"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/andybalholm/brotli"
	"github.com/klauspost/compress/zstd"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/offstage/offstage/internal/engine/tool"
	"github.com/offstage/offstage/internal/lang"
	"github.com/offstage/offstage/internal/secret"
	"github.com/offstage/offstage/internal/send"
	"github.com/offstage/offstage/playbook"
)

// post sends a tool that may read slots.v, and returns the request that arrived, if one did.
func post(t *testing.T, fields, v string) (got *http.Request, body string, _ tool.Result) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		data, _ := io.ReadAll(req.Body)
		got, body, req.Body = req, string(data), io.NopCloser(bytes.NewReader(data))
		_, _ = io.WriteString(w, req.Header.Get("Authorization"))
	}))
	defer server.Close()
	p, diagnostics := playbook.Parse("t.yaml", []byte("journeys: {j: {checkpoints: [{id: a}]}}\ntools: [{id: t, method: POST, url: '"+server.URL+"', "+fields+"}]"))
	require.NoError(t, diagnostics.Err())
	h := send.NewHTTP(nil)
	defer h.Close()
	runner := &send.Runner{Senders: map[playbook.ToolType]send.Sender{playbook.HTTP: h.Send}}
	r := runner.Run(t.Context(), tool.Call{Tool: p.Tools[0], Scope: lang.NewDict().Set("slots", lang.NewDict().Set("v", v))}, "session")
	server.Close()
	return got, body, r
}

func TestBodies(t *testing.T) {
	const form = "application/x-www-form-urlencoded"
	for _, c := range []struct{ fields, v, contentType, body string }{
		{`form: {a: "{{ slots.v }}", n: 5, t: true, none: null, m: {k: x}, l: [{p: 1}, y]}`, "é &b=+", form, "a=%C3%A9+%26b%3D%2B&n=5&t=true&m[k]=x&l[0][p]=1&l[1]=y"},
		{`headers: {content-type: ` + form + `}, body: {a: "{{ slots.v }}"}`, "1", form, "a=1"},
		{`form: {_template: '{"a": {{ slots.v }}}'}`, "[1, 2]", form, "a[0]=1&a[1]=2"},
		{`headers: {Content-Type: "` + form + `; charset=ISO-8859-1"}, form: {a: é}`, "", form + "; charset=ISO-8859-1", "a=%E9"},
		{`headers: {Content-Type: ` + form + `}, body_text: "a=1&a={{ slots.v }}"`, "2&b=3", form, "a=1&a=2%26b%3D3"},
		{`body_text: "Note: {{ slots.v }}"`, "<a> & b", "text/plain; charset=utf-8", "Note: <a> & b"},
		{`headers: {Content-Type: "text/xml; charset=ISO-8859-1"}, body_text: "<a>{{ slots.v }}</a>"`, "é<", "text/xml; charset=ISO-8859-1", "<a>\xe9&lt;</a>"},
		{`headers: {Content-Type: application/x-ndjson}, body_text: '{"a": "{{ slots.v }}"}'`, "\"\n", "application/x-ndjson", `{"a": "\"\n"}`},
		{`headers: {Content-Type: text/csv}, body_text: "1,{{ slots.v }}"`, "José 7", "text/csv", "1,José 7"},
		{`body: {a: "{{ slots.v }}"}`, "1", "application/json", `{"a":"1"}`},
	} {
		req, body, r := post(t, c.fields, c.v)
		require.True(t, r.OK, "%s: %s", c.fields, r.Error)
		assert.Equal(t, []string{c.contentType, c.body}, []string{req.Header.Get("Content-Type"), body}, c.fields)
	}
}

func TestBodiesThatAreNotSent(t *testing.T) {
	for fields, want := range map[string]string{
		`headers: {Content-Type: text/csv}, body_text: "1,{{ slots.v }}"`:                       "cannot be escaped",
		`headers: {Content-Type: text/xml}, body_text: "<a {{ slots.v }}/>"`:                    "between tags",
		`headers: {Content-Type: text/xml}, body_text: "<a><!-- {{ slots.v }} --></a>"`:         "between tags",
		`headers: {Content-Type: "text/plain; charset=ISO-8859-1"}, body_text: "{{ slots.v }}"`: "ISO-8859-1 lacks",
		`form: {_template: "[1]"}`:              "only an object",
		`basic_auth: {user: "a:{{ slots.v }}"}`: "colon",
	} {
		req, _, r := post(t, fields, "x,€")
		assert.True(t, req == nil && r.Unsent, fields)
		assert.Contains(t, r.Error, want)
	}
}

func TestAValueStaysTextInXML(t *testing.T) {
	for _, v := range []string{`</a><b x="1">&amp;'`, "]]><b/>", "]", "a\n\tb & é"} {
		_, body, _ := post(t, `headers: {Content-Type: application/soap+xml}, body_text: "<?xml version='1.0'?><!-- it's --><r q='{{ slots.v }}' p=\"{{ slots.v }}\">`+
			`{{ '<a>' ~ slots.v ~ '</a>' }}<c><![CDATA[{{ slots.v }}]]></c></r>"`, v)
		var got struct {
			Q string `xml:"q,attr"`
			P string `xml:"p,attr"`
			A string `xml:"a"`
			C string `xml:"c"`
		}
		require.NoError(t, xml.Unmarshal([]byte(body), &got), body)
		assert.Equal(t, []string{v, v, v, v}, []string{got.Q, got.P, got.A, got.C}, body)
	}
}

func TestAMultipartForm(t *testing.T) {
	req, _, _ := post(t, `headers: {Content-Type: multipart/form-data}, form: {a: {b: "{{ slots.v }}"}}`, "one\r\n--two")
	require.NoError(t, req.ParseMultipartForm(1<<10))
	assert.Equal(t, map[string][]string{"a[b]": {"one\r\n--two"}}, req.MultipartForm.Value)
}

func TestBasicAuth(t *testing.T) {
	req, _, r := post(t, `basic_auth: {user: desk, password: "{{ slots.v }}"}`, "a:long pass")
	user, password, _ := req.BasicAuth()
	assert.Equal(t, []string{"desk", "a:long pass"}, []string{user, password})
	assert.Equal(t, secret.Mask, lang.Field[string](r.Data.Value, "text"), "the echo is masked")
}

func TestASecretThatXMLNamesIsNotShown(t *testing.T) {
	p, _ := playbook.Parse("t.yaml", []byte("journeys: {j: {checkpoints: [{id: a}]}}\n"+
		"tools: [{id: t, method: POST, url: 'http://localhost', headers: {Content-Type: text/xml}, body_text: '<a><Password>sample-words</Password></a>'}]"))
	call := tool.Call{Tool: p.Tools[0], Scope: lang.NewDict()}
	call.Describe(call.Scope, call.Scope, secret.NewSet())
	assert.Equal(t, "<a><Password>***</Password></a>", call.Shown.Body.Value)
}

func answered(t *testing.T, body []byte, header ...string) tool.Result {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set(header[0], header[1])
		_, _ = w.Write(body)
	}))
	defer server.Close()
	return httpCaller(t)("url: '%s', headers: {Accept-Encoding: '*'}", server.URL)
}

func TestAnswersAreReadAsDeclared(t *testing.T) {
	for _, c := range []struct{ contentType, body, path, want string }{
		{"application/json; charset=ISO-8859-1", "{\"a\": \"Jos\xe9\"}", "a", `"José"`},
		{"text/plain; charset=Shift_JIS", "\x93\xfa\x96\x7b", "text", `"日本"`},
		{"application/json; charset=utf-16", "\xfe\xff\x00[\x007\x00]", "0", `7`},
		{"application/json; charset=nonsense", "\ufeff[\"é\"]", "0", `"é"`},
		{"text/xml", "<?xml version='1.0' encoding='ISO-8859-1'?><a>\xe9</a>", "a", `"é"`},
		{"text/xml; charset=ISO-8859-1", "<?xml version='1.0' encoding='ISO-8859-1'?><a>\xe9</a>", "a", `"é"`},
		{
			"application/soap+xml", `<s:E xmlns:s="u"> <b unit="kWh">7</b> <c>1</c><c><![CDATA[<2>]]></c><d/></s:E>`,
			"E", `{"b":{"@unit":"kWh","#text":"7"},"c":["1","<2>"],"d":""}`,
		},
		{"text/xml", "<a>1</a>", "text", `"<a>1</a>"`},
		{"text/xml", "<a>1", "text", `"<a>1"`},
		{"application/x-www-form-urlencoded", "a[b]=x+%26&a[l][1]=2&a[l][0]=1&a[m][]=3&a[r]=4&a[r]=5\n", "a", `{"b":"x &","l":["1","2"],"m":["3"],"r":["4","5"]}`},
		{"application/x-www-form-urlencoded", "access_token=sample-token", "text", `"***"`},
		{"text/xml", "<a><pin>1234</pin></a>", "text", `"***"`},
	} {
		got, _ := lang.Lookup(answered(t, []byte(c.body), "Content-Type", c.contentType).Data.Value, c.path)
		assert.Equal(t, c.want, string(lang.AppendJSON(nil, got)), c.body)
	}
}

func TestCompressedAnswers(t *testing.T) {
	for name, compressor := range map[string]func(io.Writer) io.WriteCloser{
		"gzip":    func(w io.Writer) io.WriteCloser { return gzip.NewWriter(w) },
		"deflate": func(w io.Writer) io.WriteCloser { return zlib.NewWriter(w) },
		"br":      func(w io.Writer) io.WriteCloser { return brotli.NewWriterLevel(w, 1) },
		"zstd":    func(w io.Writer) io.WriteCloser { z, _ := zstd.NewWriter(w); return z },
	} {
		compress := func(data []byte) []byte {
			var out bytes.Buffer
			w := compressor(&out)
			_, _ = w.Write(data)
			require.NoError(t, w.Close())
			return out.Bytes()
		}
		assert.Equal(t, []lang.Value{int64(7)}, answered(t, compress([]byte("[7]")), "Content-Encoding", name).Data.Value, name)
		assert.True(t, answered(t, nil, "Content-Encoding", name).OK, name)
		assert.Contains(t, answered(t, compress(make([]byte, 9<<20)), "Content-Encoding", name).Truncated, "over 8 MiB", name)
	}
}
