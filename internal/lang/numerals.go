package lang

import (
	"bytes"
	"slices"
	"strconv"
	"strings"
)

// NumeralsKey may hold, in the scope of RenderSpeech, a list of what Numerals returned.
// A float that equals one of them is said that way. No template can name the key.
const NumeralsKey = "#numerals"

// MaxNumerals bounds what Numerals returns.
const MaxNumerals = 256

// Numerals lists the decimals in a JSON text that a listener would not know once they had
// been through a float: 10.10, which prints as 10.1, and 0.00001, which prints as 1e-05.
// Zeros past the second place are dropped.
func Numerals(data []byte) (numerals []string) {
	for i, quoted := 0, false; i < len(data) && len(numerals) < MaxNumerals; i++ {
		switch c := data[i]; {
		case c == '\\':
			i++
		case c == '"':
			quoted = !quoted
		case !quoted && (isDigit(c) || c == '-'):
			start := i
			for i+1 < len(data) && strings.IndexByte("0123456789+-.eE", data[i+1]) >= 0 {
				i++
			}
			if said, ok := numeral(data[start : i+1]); ok && !slices.Contains(numerals, said) {
				numerals = append(numerals, said)
			}
		}
	}
	return numerals
}

func numeral(written []byte) (string, bool) {
	const longest = 32
	_, places, _ := bytes.Cut(written, []byte("."))
	if len(places) < 2 || len(written) > longest || bytes.ContainsAny(places, "eE") {
		return "", false
	}
	f, err := strconv.ParseFloat(string(written), 64)
	whole, fraction, _ := strings.Cut(strconv.FormatFloat(f, 'f', -1, 64), ".")
	said := whole + "." + fraction + strings.Repeat("0", max(2-len(fraction), 0))
	return said, err == nil && said != string(appendFloat(nil, f))
}

// floatText is f as the meter's numerals have it, or else as Python prints it.
func (m *meter) floatText(f float64) string {
	m.charge(len(m.numerals))
	for _, said := range m.numerals {
		if g, _ := strconv.ParseFloat(said, 64); g == f {
			return said
		}
	}
	return string(appendFloat(make([]byte, 0, 32), f))
}
