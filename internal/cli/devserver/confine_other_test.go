//go:build !linux

package devserver_test

import "os/exec"

// confine has nothing to do where tests are not run as root.
func confine(*exec.Cmd) error { return nil }
