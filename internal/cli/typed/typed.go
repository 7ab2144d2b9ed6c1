// Package typed finds the keys that the wire would pass over in an input that
// a person typed. The wire ignores them, so that hosts and models may add their own.
package typed

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/offstage/offstage/client/wire"
	"github.com/offstage/offstage/internal/lang/spell"
)

// CheckInput names each unknown key of an input and its verdict, one to a line.
// Whether the JSON is otherwise sound is for wire.ParseInput to say.
func CheckInput(data []byte) error { return check(data, "the input", reflect.TypeFor[wire.Input]()) }

// CheckVerdict is CheckInput for a verdict on its own.
func CheckVerdict(data []byte) error {
	return check(data, "the verdict", reflect.TypeFor[wire.Verdict]())
}

func check(data []byte, noun string, t reflect.Type) error {
	var given map[string]json.RawMessage
	_ = json.Unmarshal(data, &given) // anything but an object has no keys
	var (
		known  []string
		fields []reflect.Type
		errs   []error
	)
	for field := range t.Fields() {
		if name, _, _ := strings.Cut(field.Tag.Get("json"), ","); name != "" {
			known, fields = append(known, name), append(fields, field.Type)
		}
	}
	for _, key := range slices.Sorted(maps.Keys(given)) {
		// encoding/json takes a key in any letter case.
		switch i := slices.IndexFunc(known, func(name string) bool { return strings.EqualFold(name, key) }); {
		case i < 0:
			errs = append(errs, fmt.Errorf("unknown key %.80q in %s; %s", key, noun, spell.Advice(key, known)))
		case fields[i].Kind() == reflect.Pointer && fields[i].Elem().Kind() == reflect.Struct:
			errs = append(errs, check(given[key], "the "+known[i], fields[i].Elem()))
		}
	}
	return errors.Join(errs...)
}
