package devserver_test

import (
	"os"
	"os/exec"
	"syscall"
)

// nobody is the conventional id of the user, and group, that owns nothing.
const nobody = 65534

// confine makes a PostgreSQL program stop if the tests are killed. PostgreSQL
// refuses to run as root, so root gives it, and its folder, to nobody.
func confine(cmd *exec.Cmd) error {
	cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGQUIT}
	if os.Geteuid() != 0 {
		return nil
	}
	cmd.SysProcAttr.Credential = &syscall.Credential{Uid: nobody, Gid: nobody}
	return os.Chown(cmd.Dir, nobody, nobody)
}
