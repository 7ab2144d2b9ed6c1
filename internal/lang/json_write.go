package lang

import (
	"encoding/json"
	"fmt"
	"strconv"
	"unicode/utf8"
)

// AppendJSON appends v as compact JSON that ParseJSON reads back unchanged.
// NaN and the infinities, which JSON lacks, become null. Any Go type that is
// not a Value is left to encoding/json, and is null if that refuses it.
func AppendJSON(dst []byte, v Value) []byte {
	switch v := v.(type) {
	case nil:
	case bool:
		return strconv.AppendBool(dst, v)
	case int64:
		return strconv.AppendInt(dst, v, 10)
	case float64:
		if isFinite(v) {
			return appendFloat(dst, v)
		}
	case string:
		return append(appendJSONText(append(dst, '"'), v), '"')
	case bulk:
		return append(dst, v.text...)
	case []Value:
		dst = append(dst, '[')
		for i, item := range v {
			if i > 0 {
				dst = append(dst, ',')
			}
			dst = AppendJSON(dst, item)
		}
		return append(dst, ']')
	case *Dict:
		dst = append(dst, '{')
		for i := range v.Len() {
			if i > 0 {
				dst = append(dst, ',')
			}
			dst = append(appendJSONText(append(dst, '"'), v.entries[i].key), '"', ':')
			dst = AppendJSON(dst, v.entries[i].value)
		}
		return append(dst, '}')
	default:
		if data, err := json.Marshal(v); err == nil {
			return append(dst, data...)
		}
	}
	return append(dst, "null"...)
}

// appendJSONText appends s as the inside of a JSON string, escaping only what must be.
func appendJSONText(dst []byte, s string) []byte {
	for _, c := range s {
		dst = appendJSONRune(dst, c)
	}
	return dst
}

func appendJSONRune(dst []byte, c rune) []byte {
	switch {
	case c == '"' || c == '\\':
		return append(dst, '\\', byte(c))
	case c >= ' ':
		return utf8.AppendRune(dst, c)
	case c >= '\b' && c <= '\r' && c != '\v':
		return append(dst, '\\', "btn.fr"[c-'\b'])
	}
	return fmt.Appendf(dst, `\u%04x`, c)
}
