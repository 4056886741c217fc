// Package relay makes any program that links it answer "hook", the command that agent CLIs run around each edit.
package relay

import (
	"context"
	"errors"
	"io"
	"net/http"
	"os"
	"time"
)

// Timeout is how long a hook may take.
const Timeout = 30 * time.Second

// A hook runs twice for each edit, and most of its time would go to initialising packages that it does not
// use. Go initialises this one, which imports only the standard library, before many of them.
func init() {
	if len(os.Args) > 1 && os.Args[1] == "hook" {
		os.Exit(Main(os.Args[2:], os.Stdin, os.Stdout))
	}
}

// Main is the program that a CLI runs as a hook, given the arguments after "hook". It relays the event
// to the call that started the CLI, and returns the exit code. The CLIs take 1 as leave to go on.
func Main(args []string, stdin io.Reader, stdout io.Writer) int {
	if err := relay(args, stdin, stdout); err != nil {
		_, _ = os.Stderr.WriteString("dualring hook: " + err.Error() + "\n")
		return 1
	}
	return 0
}

func relay(args []string, stdin io.Reader, stdout io.Writer) error {
	if len(args) != 1 {
		return errors.New("this command is for agents' hooks, and takes the file that dualring gives them")
	}
	url, err := os.ReadFile(args[0])
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(context.Background(), Timeout)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, string(url), stdin)
	if err != nil {
		return err
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return errors.New(response.Status)
	}
	_, err = io.Copy(stdout, response.Body)
	return err
}
