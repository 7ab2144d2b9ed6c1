//go:build unix

package mcp

import (
	"os"
	"os/exec"
	"syscall"
)

// ownGroup lets cmd's children be stopped with it, and keeps a terminal's
// interrupt from reaching it while the worker finishes its calls.
func ownGroup(cmd *exec.Cmd) { cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true} }

func killGroup(p *os.Process) error { return syscall.Kill(-p.Pid, syscall.SIGKILL) }
