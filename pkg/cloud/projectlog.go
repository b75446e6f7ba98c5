package cloud

import (
	"context"
	"encoding/json"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/pkg/fault"
)

const logPath = "/v1/project-logs"

// LogRecord is an entry of the project's audit log. The API does not promise the wording of Action and Message,
// and names the object only inside Message.
type LogRecord struct {
	Timestamp time.Time `json:"timestamp"`
	Action    string    `json:"action"`
	Message   string    `json:"message"`
	IPAddress string    `json:"ip_address"`
	Actor     LogActor  `json:"actor"`
}

// LogActor is who made a change. At most one field is set.
type LogActor struct {
	User *struct {
		Email string `json:"email"`
	} `json:"user"`
	APIToken *struct {
		UUID        string `json:"uuid"`
		Description string `json:"description"`
	} `json:"api_token"`
	// System is an automated task of the cloud, and Admin its staff.
	System *struct{} `json:"system"`
	Admin  *struct{} `json:"admin"`
}

// LogExcerpt is what was read of the audit log.
type LogExcerpt struct {
	// Records are oldest first.
	Records []LogRecord
	Pages   int
	// Complete is false if more pages follow.
	Complete bool
}

type logPage struct {
	Results []LogRecord `json:"results"`
	Next    string      `json:"next"`
}

// ReadLog reads the records from start on and before end, in at most maxPages calls.
func (p *Project) ReadLog(ctx context.Context, start, end time.Time, maxPages int) (LogExcerpt, error) {
	const layout = "2006-01-02T15:04:05.999999Z"
	start, end = start.UTC().Truncate(time.Microsecond), end.UTC().Truncate(time.Microsecond)
	query := url.Values{"start": {start.Format(layout)}, "end": {end.Format(layout)}}.Encode()
	var excerpt LogExcerpt
	for !excerpt.Complete && excerpt.Pages < maxPages {
		page, err := p.readLogPage(ctx, query)
		if err != nil {
			return LogExcerpt{}, err
		}
		// Whether the API includes either bound is not documented.
		excerpt.Records = append(excerpt.Records, slices.DeleteFunc(page.Results, func(record LogRecord) bool {
			return record.Timestamp.Before(start) || !record.Timestamp.Before(end)
		})...)
		excerpt.Pages++
		if page.Next == "" {
			excerpt.Complete = true
		} else if query, err = p.logQueryOf(page.Next); err != nil {
			return LogExcerpt{}, err
		}
	}
	slices.SortStableFunc(excerpt.Records, func(a, b LogRecord) int { return a.Timestamp.Compare(b.Timestamp) })
	return excerpt, nil
}

func (p *Project) readLogPage(ctx context.Context, query string) (logPage, error) {
	var page logPage
	err := p.do(ctx, call{method: http.MethodGet, path: logPath, query: query, decode: func(d *json.Decoder) error {
		if err := d.Decode(&page); err != nil {
			return err
		}
		undated := func(record LogRecord) bool { return record.Timestamp.IsZero() }
		if page.Results == nil || slices.ContainsFunc(page.Results, undated) {
			return errMalformed
		}
		return nil
	}})
	escapeText(page.Results)
	return page, err
}

// logQueryOf takes only the query from a link to the next page, so that no answer can send the token elsewhere.
func (p *Project) logQueryOf(link string) (string, error) {
	own, err := url.Parse(p.options.URL + logPath)
	if err != nil {
		return "", err
	}
	next, err := own.Parse(link)
	if err != nil || next.Scheme != own.Scheme || !strings.EqualFold(next.Host, own.Host) ||
		strings.TrimSuffix(next.Path, "/") != own.Path {
		return "", fault.New(fault.CloudUnavailable,
			"GET %s: the link to the next page leads away from the API's log, and was not followed", logPath)
	}
	return next.RawQuery, nil
}
