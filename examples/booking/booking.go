// Package booking is the example that `offstage demo` plays: a restaurant's
// playbook, and a sample of the API that it calls.
package booking

import _ "embed" // for Playbook

// Playbook is the text of booking.yaml. It reads the backend's address from BOOKING_URL.
//
//go:embed booking.yaml
var Playbook string
