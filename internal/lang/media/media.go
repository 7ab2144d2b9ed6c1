// Package media reads and writes the bodies that are not JSON: forms, XML, and text in any charset.
package media

import (
	"fmt"
	"mime"
	"strings"

	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/encoding/ianaindex"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/offstage/offstage/internal/lang"
)

// The media types that have rules of their own.
const (
	JSON      = "application/json"
	Form      = "application/x-www-form-urlencoded"
	Multipart = "multipart/form-data"
	Plain     = "text/plain"
)

// Type is a Content-Type. Its Name is in lower case.
type Type struct{ Name, Charset string }

// Parse reads as much of a Content-Type as is well formed.
func Parse(contentType string) Type {
	name, params, _ := mime.ParseMediaType(contentType)
	return Type{name, params["charset"]}
}

// IsXML is true of SOAP and the like too.
func (t Type) IsXML() bool { return t.is("xml") }

func (t Type) is(syntax string) bool {
	return strings.HasSuffix(t.Name, "/"+syntax) || strings.HasSuffix(t.Name, "+"+syntax)
}

// Syntax says how a value is kept from changing the shape of a text of this type.
func (t Type) Syntax() lang.Syntax {
	switch {
	case t.IsXML(), t.is("html"):
		return lang.XMLSyntax
	case t.is("json"), t.is("x-ndjson"):
		return lang.JSONSyntax
	case t.Name == Form:
		return lang.FormSyntax
	case t.Name == Plain:
		return lang.NoSyntax
	}
	return lang.UnknownSyntax
}

// Decode returns text as UTF-8, with no byte order mark. A charset that has no known name counts as UTF-8.
func (t Type) Decode(text []byte) []byte {
	var from transform.Transformer = transform.Nop
	if named, err := htmlindex.Get(t.Charset); err == nil && named != unicode.UTF8 {
		from = named.NewDecoder()
	} else if len(text) == 0 || text[0] < 0xEF {
		return text // it has no mark, and may be too large to copy for nothing
	}
	decoded, _, _ := transform.Bytes(unicode.BOMOverride(from), text) // a decoder replaces what it cannot read
	return decoded
}

// Encode returns text in t's charset.
func (t Type) Encode(text string) (string, error) {
	if named, _ := htmlindex.Get(t.Charset); t.Charset == "" || named == unicode.UTF8 {
		return text, nil
	}
	named, _ := ianaindex.IANA.Encoding(t.Charset)
	if named == nil {
		return "", fmt.Errorf("the charset %.40q is not known", t.Charset)
	}
	encoded, err := named.NewEncoder().String(text)
	if err != nil {
		return "", fmt.Errorf("it has a character that %s lacks; use UTF-8", t.Charset)
	}
	return encoded, nil
}

// maxDepth bounds the nesting of a form or an XML document.
const maxDepth = 100

// Fields reads a form or an XML document. It returns nil for any other type.
func (t Type) Fields(body []byte) (*lang.Dict, error) {
	switch {
	case t.Name == Form:
		return t.readForm(string(body))
	case t.IsXML():
		return t.readXML(body)
	}
	return nil, nil
}

// add sets a field, and makes a list of one that is repeated.
func add(to *lang.Dict, name string, value lang.Value) {
	switch earlier, repeated := to.Get(name); earlier := earlier.(type) {
	case []lang.Value:
		value = append(earlier, value)
	default:
		if repeated {
			value = []lang.Value{earlier, value}
		}
	}
	to.Set(name, value)
}
