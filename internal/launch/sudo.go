package launch

import (
	"errors"
	"fmt"
	"os"
	"os/user"
	"strconv"
	"syscall"
)

// dropToSudoUser gives this process the identity of the user who invoked sudo, if any.
func dropToSudoUser() error {
	if os.Geteuid() != 0 || os.Getenv("SUDO_UID") == "" {
		return nil
	}
	uid, uidErr := strconv.ParseUint(os.Getenv("SUDO_UID"), 10, 32)
	gid, gidErr := strconv.ParseUint(os.Getenv("SUDO_GID"), 10, 32)
	if uidErr != nil || gidErr != nil {
		return fmt.Errorf("SUDO_UID=%q and SUDO_GID=%q are not both numbers; unset SUDO_UID to run it as root", os.Getenv("SUDO_UID"), os.Getenv("SUDO_GID"))
	}
	if uid == 0 {
		return nil
	}
	name, home, groups := os.Getenv("SUDO_USER"), os.Getenv("SUDO_HOME"), []int{int(gid)}
	// A user from a directory service is not in /etc/passwd.
	if u, err := user.LookupId(os.Getenv("SUDO_UID")); err == nil {
		name, home = u.Username, u.HomeDir
		ids, _ := u.GroupIds() // without them the command has less privilege, not more
		for _, id := range ids {
			if n, err := strconv.Atoi(id); err == nil && n != int(gid) {
				groups = append(groups, n)
			}
		}
	}
	return errors.Join(
		syscall.Setgroups(groups), syscall.Setgid(int(gid)), syscall.Setuid(int(uid)),
		setenv("USER", name), setenv("LOGNAME", name), setenv("HOME", home),
	)
}

func setenv(key, value string) error {
	if value == "" {
		return os.Unsetenv(key)
	}
	return os.Setenv(key, value)
}
