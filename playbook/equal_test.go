package playbook_test

import (
	"fmt"
	"reflect"

	"github.com/offstage/offstage/internal/lang"
)

// differences lists the paths at which two models differ. Unlike a comparison
// of their JSON, it sees a field that JSON drops and tells nil from empty.
// Compiled code is compared by its source.
func differences(a, b any) []string { return compare("", reflect.ValueOf(a), reflect.ValueOf(b)) }

func compare(path string, a, b reflect.Value) (found []string) {
	if a.IsZero() && b.IsZero() {
		return nil
	}
	x, y := a.Interface(), b.Interface()
	switch {
	case a.IsZero() != b.IsZero() && a.Kind() != reflect.Struct:
		return []string{path}
	case a.Type() == reflect.TypeFor[*lang.Dict]():
		x, y = lang.Text(x), lang.Text(y)
	case a.Type().Implements(reflect.TypeFor[interface{ Source() string }]()):
		x, y = a.MethodByName("Source").Call(nil)[0].String(), b.MethodByName("Source").Call(nil)[0].String()
	case a.Kind() == reflect.Pointer:
		return compare(path, a.Elem(), b.Elem())
	case a.Kind() == reflect.Struct:
		for i := range a.NumField() {
			if field := a.Type().Field(i); field.IsExported() {
				found = append(found, compare(path+"."+field.Name, a.Field(i), b.Field(i))...)
			}
		}
		return found
	case a.Kind() == reflect.Slice && a.Len() == b.Len():
		for i := range a.Len() {
			found = append(found, compare(fmt.Sprintf("%s[%d]", path, i), a.Index(i), b.Index(i))...)
		}
		return found
	}
	if !reflect.DeepEqual(x, y) {
		return []string{path}
	}
	return nil
}
