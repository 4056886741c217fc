package sandbox

import (
	"fmt"
	"strings"
)

// seatbeltArguments is the policy for macOS's sandbox-exec, where the last rule that matches wins. Paths go
// in as parameters, so that none can be read as part of the profile.
func (p *Policy) seatbeltArguments() (args []string) {
	var profile strings.Builder
	profile.WriteString("(version 1)\n(allow default)\n")
	for i, r := range p.rules() {
		read, write := "deny", "deny"
		if r.access >= readable {
			read = "allow"
		}
		if r.access == writable {
			write = "allow"
		}
		fmt.Fprintf(&profile, "(%s file-read-data (subpath (param \"P%d\")))\n", read, i)
		fmt.Fprintf(&profile, "(%s file-write* (subpath (param \"P%d\")))\n", write, i)
		args = append(args, fmt.Sprintf("-DP%d=%s", i, r.path))
	}
	// Tools list the folders above their own, and a workspace lies inside a hidden one.
	profile.WriteString("(allow file-read-data (vnode-type DIRECTORY))\n")
	return append(args, "-p", profile.String())
}
