package media

import (
	"errors"
	"fmt"
	"net/url"
	"strconv"
	"strings"

	"github.com/offstage/offstage/internal/lang"
)

// Field is one name and value of a form.
type Field struct{ Name, Value string }

// Flatten lists an object's values in order, named a[b] and a[0] where they are nested.
// A null is left out, and a boolean is true or false.
func Flatten(object *lang.Dict) (fields []Field) {
	var walk func(name string, v lang.Value)
	walk = func(name string, v lang.Value) {
		switch v := v.(type) {
		case nil:
		case *lang.Dict:
			for key, item := range v.All() {
				walk(name+"["+key+"]", item)
			}
		case []lang.Value:
			for i, item := range v {
				walk(name+"["+strconv.Itoa(i)+"]", item)
			}
		case string:
			fields = append(fields, Field{name, v})
		default:
			fields = append(fields, Field{name, string(lang.AppendJSON(nil, v))})
		}
	}
	for name, v := range object.All() {
		walk(name, v)
	}
	return fields
}

var keepBrackets = strings.NewReplacer("%5B", "[", "%5D", "]")

// WriteForm percent-encodes fields, in t's charset.
func (t Type) WriteForm(fields []Field) (string, error) {
	pairs := make([]string, len(fields))
	for i, f := range fields {
		name, nameErr := t.Encode(f.Name)
		value, err := t.Encode(f.Value)
		if err = errors.Join(nameErr, err); err != nil {
			return "", err
		}
		pairs[i] = keepBrackets.Replace(url.QueryEscape(name)) + "=" + url.QueryEscape(value)
	}
	return strings.Join(pairs, "&"), nil
}

// SplitForm undoes WriteForm.
func (t Type) SplitForm(body string) (fields []Field, _ error) {
	for pair := range strings.SplitSeq(strings.TrimRight(body, "\r\n"), "&") {
		if pair == "" {
			continue
		}
		name, value, _ := strings.Cut(pair, "=")
		name, nameErr := t.unescape(name)
		value, err := t.unescape(value)
		if nameErr != nil || err != nil {
			return nil, errors.New("the form has a % that is no escape")
		}
		fields = append(fields, Field{name, value})
	}
	return fields, nil
}

// readForm also undoes Flatten, though every value stays text. It takes a[] for a list too.
func (t Type) readForm(body string) (*lang.Dict, error) {
	fields, err := t.SplitForm(body)
	if err != nil {
		return nil, err
	}
	form := lang.NewDict()
	for _, f := range fields {
		if err := place(form, f.Name, f.Value); err != nil {
			return nil, err
		}
	}
	for name, v := range form.All() {
		form.Set(name, withLists(v))
	}
	return form, nil
}

func (t Type) unescape(text string) (string, error) {
	text, err := url.QueryUnescape(text)
	return strings.ToValidUTF8(string(t.Decode([]byte(text))), "\ufffd"), err
}

// place puts a value where its name says.
func place(into *lang.Dict, name, value string) error {
	path := []string{name}
	if first, rest, nested := strings.Cut(name, "["); nested && first != "" && strings.HasSuffix(rest, "]") {
		path = append([]string{first}, strings.SplitN(rest[:len(rest)-1], "][", maxDepth)...)
	}
	if len(path) > maxDepth {
		return fmt.Errorf("the form is nested more than %d levels deep", maxDepth)
	}
	for i, key := range path {
		if key == "" && i > 0 {
			key = strconv.Itoa(into.Len())
		}
		held, taken := into.Get(key)
		inner, isObject := held.(*lang.Dict)
		switch last := i == len(path)-1; {
		case taken && isObject == last:
			return errors.New("the form gives one name both a value and fields")
		case last:
			add(into, key, value)
		case !taken:
			inner = lang.NewDict()
			into.Set(key, inner)
		}
		into = inner
	}
	return nil
}

// withLists makes a list of each object whose keys count from 0.
func withLists(v lang.Value) lang.Value {
	object, ok := v.(*lang.Dict)
	if !ok {
		return v
	}
	for key, item := range object.All() {
		object.Set(key, withLists(item))
	}
	list := make([]lang.Value, object.Len())
	for i := range list {
		if list[i], ok = object.Get(strconv.Itoa(i)); !ok {
			return object
		}
	}
	return list
}
