package audit

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/pkg/cloud"
)

// ActorKind says what sort of actor made a change.
type ActorKind string

// The kinds of actor.
const (
	User         ActorKind = "user"
	APIToken     ActorKind = "api_token"
	System       ActorKind = "system"
	Admin        ActorKind = "admin"
	UnknownActor ActorKind = "unknown"
)

// Actor is who made a change.
type Actor struct {
	Kind ActorKind `json:"kind"`
	// Name is a user's email address or a token's description. UUID names a token, and is not its secret.
	Name      string `json:"name,omitempty"`
	UUID      string `json:"uuid,omitempty"`
	IPAddress string `json:"ipAddress,omitempty"`
}

func (a Actor) String() string {
	who := "an actor that the log does not name"
	switch a.Kind {
	case User:
		who = "the user " + cmp.Or(a.Name, "without a name")
	case APIToken:
		who = "the API token " + a.UUID
		if a.Name != "" {
			who = `the API token "` + a.Name + `" (` + a.UUID + ")"
		}
	case System:
		who = "an automated task of cloudscale.ch"
	case Admin:
		who = "cloudscale.ch's staff"
	case UnknownActor:
	}
	if a.IPAddress != "" {
		who += " from " + a.IPAddress
	}
	return who
}

// Record is a record of the log. Its text is the cloud's, escaped and cut short.
type Record struct {
	At      time.Time `json:"at"`
	Actor   Actor     `json:"actor"`
	Action  string    `json:"action"`
	Message string    `json:"message"`
}

func recordOf(logged cloud.LogRecord) Record {
	cut := func(text string) string { return fmt.Sprintf("%.400s", text) }
	actor := Actor{Kind: UnknownActor, IPAddress: cut(logged.IPAddress)}
	switch by := logged.Actor; {
	case by.User != nil:
		actor.Kind, actor.Name = User, cut(by.User.Email)
	case by.APIToken != nil:
		actor.Kind, actor.Name, actor.UUID = APIToken, cut(by.APIToken.Description), cut(by.APIToken.UUID)
	case by.System != nil:
		actor.Kind = System
	case by.Admin != nil:
		actor.Kind = Admin
	}
	return Record{At: logged.Timestamp, Actor: actor, Action: cut(logged.Action), Message: cut(logged.Message)}
}

// What a record can mean besides a Change that is asked about.
const (
	created      = "created"
	started      = "started"
	unrecognised = "unrecognised"
)

// entry is a record that names the server, with its meaning.
type entry struct {
	Record
	meaning Change
}

var meanings = map[string]Change{
	"server_create": created, "server_delete": Deleted, "server_stop": Stopped, "server_pause": Paused,
	"server_start": started, "server_reboot": started,
}

// irrelevant matches a mere edit, and the actions on other things that may be named after a server.
var irrelevant = regexp.MustCompile(
	`^(server_update$|(server_group|volume|floating_ip|load_balancer|network|subnet|custom_image)_)`)

func entriesAbout(server string, records []cloud.LogRecord) []entry {
	var entries []entry
	for _, logged := range records {
		if !irrelevant.MatchString(logged.Action) && names(logged.Message, server) {
			entries = append(entries, entry{recordOf(logged), cmp.Or(meanings[logged.Action], unrecognised)})
		}
	}
	return entries
}

// names reports whether the text has the name as a whole word: app-1 is in neither app-10 nor app-1.example.com.
func names(text, name string) bool {
	words := strings.FieldsFunc(text, func(r rune) bool {
		return !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune("-._", r)
	})
	return slices.Contains(words, name) || slices.Contains(words, name+".")
}
