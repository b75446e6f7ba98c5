package cloudsim

import (
	"maps"
	"net/http"
	"net/url"
	"strconv"
	"time"
)

const (
	defaultLogPageSize = 100
	logRetention       = 90 * 24 * time.Hour
)

type logRecord struct {
	time            time.Time
	origin          origin
	action, message string
}

type wireLogPage struct {
	Next     *string         `json:"next"`
	PollMore string          `json:"poll_more"`
	Results  []wireLogRecord `json:"results"`
}

type wireLogRecord struct {
	origin
	Timestamp string      `json:"timestamp"`
	Action    string      `json:"action"`
	Message   string      `json:"message"`
	Subject   wireSubject `json:"subject"`
}

type wireSubject struct {
	Project wireProject `json:"project"`
}

type wireProject struct {
	UUID string `json:"uuid"`
	Name string `json:"name"`
}

// logQuery selects records from start on and before end. Either may be zero.
type logQuery struct {
	start, end time.Time
	cursor     int // an index into the log
}

func (q logQuery) covers(at time.Time) bool {
	return !at.Before(q.start) && (q.end.IsZero() || at.Before(q.end))
}

func readLogQuery(f *form, query url.Values) logQuery {
	q := logQuery{start: readTime(f, query, "start"), end: readTime(f, query, "end")}
	if query.Has("cursor") {
		cursor, err := strconv.Atoi(query.Get("cursor"))
		if err != nil || cursor < 0 {
			f.fail("cursor", "Invalid cursor.")
		}
		q.cursor = cursor
	}
	return q
}

func readTime(f *form, query url.Values, name string) time.Time {
	if query.Get(name) == "" {
		return time.Time{}
	}
	// ISO 8601 lets clients leave the seconds out.
	for _, layout := range []string{time.RFC3339, "2006-01-02T15:04Z07:00"} {
		if parsed, err := time.Parse(layout, query.Get(name)); err == nil {
			return parsed
		}
	}
	f.fail(name, "Enter a time such as 2030-01-02T03:04:05Z, with any + escaped as %%2B.")
	return time.Time{}
}

func (p *Project) listLog(in *call) reply {
	f := &form{errors: map[string]string{}}
	query := readLogQuery(f, in.query)
	if f.failed() {
		return f.refusal()
	}
	size := p.cloud.options.LogPageSize
	if size <= 0 {
		size = defaultLogPageSize
	}
	page := wireLogPage{Results: []wireLogRecord{}}
	subject := wireSubject{wireProject{p.uuid, p.name}}
	cursor := query.cursor
	for ; cursor < len(p.log); cursor++ {
		r := p.log[cursor]
		if !query.covers(r.time) || p.cloud.now.Sub(r.time) >= logRetention {
			continue
		}
		if len(page.Results) == size {
			page.Next = orNull(p.logLink(in.query, cursor))
			break
		}
		page.Results = append(page.Results, wireLogRecord{r.origin, timestamp(r.time), r.action, r.message, subject})
	}
	page.PollMore = p.logLink(in.query, cursor)
	return respond(http.StatusOK, page)
}

// logLink continues a query at a cursor.
func (p *Project) logLink(query url.Values, cursor int) string {
	continued := maps.Clone(query)
	continued.Set("cursor", strconv.Itoa(cursor))
	return p.cloud.url + "/v1/project-logs?" + continued.Encode()
}
