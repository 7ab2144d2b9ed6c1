package tool

import "strings"

// Clip cuts text to about limit bytes, and says so.
func Clip(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	return strings.ToValidUTF8(text[:limit], "") + "…"
}
