// Package lang holds the two small languages of a playbook, Jinja templates
// and Python-syntax expressions, and the JSON values they work on.
//
// One parser reads both. cel-go evaluates every expression and pongo2 runs a
// template's blocks, but neither sees the author's text or the caller's data
// as source: what each operator and filter means is defined here.
//
// Evaluation is repeatable and bounded. It reads no clock, starts no
// goroutine and counts steps rather than time, so workflow code may call it.
// For the same reason, a change of meaning here can break the replay of
// sessions that are already running.
package lang
