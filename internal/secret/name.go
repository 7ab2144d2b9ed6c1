package secret

import (
	"iter"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Shaped is the first release's guess from a name, which must never change. It still
// serves for headers and the environment, where nothing is spoken. It matches
// whole words, so "auth_code" is and "author" is not.
func Shaped(name string) bool {
	previous := ""
	for word := range words(name) {
		switch word {
		case "secret", "token", "password", "passwd", "auth", "authorization", "credential", "credentials",
			"bearer", "jwt", "signature", "cookie", "otp", "pin", "cvv", "apikey":
			return true
		}
		switch previous + " " + word {
		case "api key", "private key", "access key", "card number":
			return true
		}
		previous = word
	}
	return false
}

// ShapedHeader is Shaped for a header's name, where any "key" is a credential.
func ShapedHeader(name string) bool {
	for word := range words(name) {
		if word == "idempotency" {
			return false
		}
		if word == "key" {
			return true
		}
	}
	return Shaped(name)
}

// words splits a name at anything but a letter and at changes of case, and
// lowers each word: "APIKey2" gives "api" and "key".
func words(name string) iter.Seq[string] {
	return func(yield func(string) bool) {
		for run := range strings.FieldsFuncSeq(name, func(r rune) bool { return !unicode.IsLetter(r) }) {
			start, last := 0, rune(0)
			for i, r := range run {
				next, _ := utf8.DecodeRuneInString(run[i+utf8.RuneLen(r):])
				if i > 0 && unicode.IsUpper(r) && (unicode.IsLower(last) || unicode.IsLower(next)) {
					if !yield(strings.ToLower(run[start:i])) {
						return
					}
					start = i
				}
				last = r
			}
			if !yield(strings.ToLower(run[start:])) {
				return
			}
		}
	}
}
