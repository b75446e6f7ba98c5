package plugin

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strconv"
	"strings"

	"golang.org/x/term"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/bom"
)

// maxURLBytes is far beyond any signed URL, and stops an image that is piped in by mistake.
const maxURLBytes = 64 << 10

// readURL reads all of a pipe or file, or one line from a terminal, which does not show it.
func (a *app) readURL(ctx context.Context) (string, error) {
	read := func() ([]byte, error) { return io.ReadAll(io.LimitReader(a.In, maxURLBytes+1)) }
	if file, ok := a.In.(*os.File); ok && term.IsTerminal(int(file.Fd())) {
		terminal := int(file.Fd())
		state, err := term.GetState(terminal)
		if err != nil {
			return "", err
		}
		fmt.Fprint(a.ErrOut, "URL (not shown): ")
		defer func() {
			_ = term.Restore(terminal, state) // After Ctrl-C, the read is still waiting with the echo off.
			fmt.Fprintln(a.ErrOut)
		}()
		read = func() ([]byte, error) { return term.ReadPassword(terminal) }
	}
	var text []byte
	done := make(chan error, 1)
	go func() {
		var err error
		text, err = read()
		done <- err
	}()
	select {
	case <-ctx.Done():
		return "", context.Cause(ctx)
	case err := <-done:
		switch {
		case len(text) > maxURLBytes:
			return "", errors.New("standard input is too long for a URL. The cloud fetches the image itself")
		case strings.TrimSpace(bom.Trim(string(text))) == "":
			return "", cmp.Or(err, errors.New("standard input has no URL"))
		}
		return string(text), err
	}
}

// withoutURLs keeps a signed URL that was put in the wrong place out of a message that quotes the command line.
func withoutURLs(message string, args []string) string {
	const withheld = "[URL withheld]"
	for _, arg := range args {
		if _, value, ok := strings.Cut(arg, "="); ok && strings.HasPrefix(arg, "-") {
			arg = value
		}
		if arg = strings.TrimSpace(arg); strings.Contains(arg, "://") {
			quoted := strconv.Quote(arg)
			message = strings.NewReplacer(arg, withheld, quoted[1:len(quoted)-1], withheld).Replace(message)
		}
	}
	return message
}
