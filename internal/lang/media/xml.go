package media

import (
	"bytes"
	"encoding/xml"
	"errors"
	"io"
	"strings"

	"golang.org/x/net/html/charset"

	"github.com/offstage/offstage/internal/lang"
)

// errXML quotes nothing, since a document may hold secrets.
var errXML = errors.New("the XML is not well formed, or is nested too deep")

// readXML gives a document as an object with one field, its root. Names lose their prefixes.
func (t Type) readXML(body []byte) (*lang.Dict, error) {
	text := t.Decode(body)
	d := xml.NewDecoder(bytes.NewReader(text))
	d.CharsetReader = func(label string, r io.Reader) (io.Reader, error) {
		if t.Charset != "" || !bytes.Equal(text, body) {
			return r, nil // a header or a byte order mark outranks the declaration
		}
		return charset.NewReaderLabel(label, r)
	}
	for {
		token, err := d.Token()
		if err != nil {
			return nil, errXML
		}
		if root, ok := token.(xml.StartElement); ok {
			value, err := readElement(d, root, 1)
			if err != nil {
				return nil, err
			}
			return lang.NewDict().Set(root.Name.Local, value), nil
		}
	}
}

// readElement gives an element's text. If it has children or attributes, it gives
// an object of those, the attributes named @NAME, with any text as #text.
func readElement(d *xml.Decoder, start xml.StartElement, depth int) (lang.Value, error) {
	fields := lang.NewDict()
	for _, a := range start.Attr {
		if !describesSchema(a.Name) {
			fields.Set("@"+a.Name.Local, a.Value)
		}
	}
	var written strings.Builder
	for {
		token, err := d.Token()
		if err != nil || depth > maxDepth {
			return nil, errXML
		}
		switch token := token.(type) {
		case xml.CharData:
			written.Write(token)
		case xml.StartElement:
			child, err := readElement(d, token, depth+1)
			if err != nil {
				return nil, err
			}
			add(fields, token.Name.Local, child)
		case xml.EndElement:
			text := strings.TrimSpace(written.String())
			if fields.Len() == 0 {
				return text, nil
			}
			if text != "" {
				fields.Set("#text", text)
			}
			return fields, nil
		}
	}
}

// describesSchema is true of xmlns and of the likes of xsi:type, which are no data.
func describesSchema(attribute xml.Name) bool {
	return attribute.Space == "xmlns" || attribute == xml.Name{Local: "xmlns"} || strings.HasSuffix(attribute.Space, "/XMLSchema-instance")
}
