package secret

import (
	"slices"
	"strconv"
	"strings"

	"github.com/offstage/offstage/internal/lang"
)

// At returns v with the value at a lang.Lookup path masked, whatever its key
// and however short it is.
func At(v lang.Value, path string) lang.Value {
	step, rest, deeper := strings.Cut(path, ".")
	item, ok := lang.Lookup(v, step)
	if !ok || !Maskable(item) {
		return v
	}
	var masked lang.Value = Mask
	if deeper {
		masked = At(item, rest)
	}
	switch v := v.(type) {
	case *lang.Dict:
		return v.Clone().Set(step, masked)
	case []lang.Value:
		i, _ := strconv.Atoi(step) // Lookup has found it
		out := slices.Clone(v)
		out[(i+len(v))%len(v)] = masked
		return out
	}
	return v
}
