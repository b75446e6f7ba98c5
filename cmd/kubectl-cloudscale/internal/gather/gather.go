// Package gather collects a support bundle that holds no secret.
package gather

import (
	"archive/tar"
	"compress/gzip"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"path"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/labels"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/cmd/kubectl-cloudscale/internal/doctor"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/cmd/kubectl-cloudscale/internal/inspect"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/cmd/kubectl-cloudscale/internal/live"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/cmd/kubectl-cloudscale/internal/orphans"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/version"
)

// folder is the one that a bundle unpacks into.
const folder = "cloudscale-gather"

// Summary says what a bundle holds. It is in the bundle too.
type Summary struct {
	GatheredAt    time.Time `json:"gatheredAt"`
	PluginVersion string    `json:"pluginVersion"`
	Namespace     string    `json:"namespace"`
	Files         []string  `json:"files"`
	// Gaps says what could not be read, or was left out.
	Gaps []string `json:"gaps,omitempty"`
}

type bundle struct {
	Summary
	session  *live.Session
	redactor *strings.Replacer
	archive  *tar.Writer
	// err is the first failure to write.
	err error
}

// Write writes a gzipped tar. It goes on past whatever it cannot read, except the namespace's Secrets: without their
// values, nothing could be searched for them.
func Write(ctx context.Context, session *live.Session, checks doctor.Options, out io.Writer) (*Summary, error) {
	secrets, redactor, err := readSecrets(ctx, session)
	if err != nil {
		return nil, err
	}
	compressed := gzip.NewWriter(out)
	b := &bundle{session: session, redactor: redactor, archive: tar.NewWriter(compressed), Summary: Summary{
		GatheredAt: time.Now().UTC().Truncate(time.Second), PluginVersion: version.String(),
		Namespace: session.Namespace,
	}}
	b.addJSON("objects/secret-sizes.json", secrets, nil)
	for _, kind := range kinds {
		b.addObjects(ctx, kind)
	}
	b.addLogs(ctx)
	status, err := inspect.ReadStatus(ctx, session, nil, labels.Everything())
	b.addJSON("status.json", status, err)
	checked, err := doctor.Run(ctx, session, checks)
	b.addJSON("doctor.json", checked, err)
	orphaned, err := orphans.Find(ctx, session, orphans.Options{})
	b.addJSON("orphans.json", orphaned, err)
	b.addJSON("summary.json", b.Summary, nil)
	return &b.Summary, errors.Join(ctx.Err(), b.err, b.archive.Close(), compressed.Close())
}

func (b *bundle) gap(name string, cause error) {
	b.Gaps = append(b.Gaps, b.redactor.Replace(fmt.Sprintf("%s: %v", name, cause)))
}

// addJSON records a gap in place of a result that came with an error. Unlike YAML, JSON never folds a long value,
// which would hide it from the redactor.
func (b *bundle) addJSON(name string, result any, err error) {
	var text []byte
	if err == nil {
		text, err = json.MarshalIndent(result, "", "  ")
	}
	if err != nil {
		b.gap(name, err)
		return
	}
	b.add(name, string(text)+"\n")
}

// add is the only way into the bundle.
func (b *bundle) add(name, text string) {
	if b.err != nil {
		return
	}
	text, b.Files = b.redactor.Replace(text), append(b.Files, name)
	header := &tar.Header{Name: path.Join(folder, name), Mode: 0o600, Size: int64(len(text)), ModTime: b.GatheredAt}
	if b.err = b.archive.WriteHeader(header); b.err == nil {
		_, b.err = io.WriteString(b.archive, text)
	}
}
