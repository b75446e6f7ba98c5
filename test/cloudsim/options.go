package cloudsim

import (
	"time"

	"k8s.io/utils/clock"
)

// Options sets how fast the simulated cloud is. A zero duration means at once.
// A change applies to later requests, not to those already accepted.
type Options struct {
	// Clock drives every delay. It is the real clock by default.
	Clock clock.Clock
	// Latency passes before any request takes effect.
	Latency time.Duration
	// CreateLatency passes between accepting a server and answering its POST.
	CreateLatency time.Duration
	// CreateWorkers is how many server creates the cloud works on at once, each
	// for CreateLatency. The others wait in order of arrival. 0 means no limit.
	CreateWorkers int
	// BootTime passes between that answer and the status "running".
	BootTime time.Duration
	// VolumeTime passes between that answer and the server showing its volume IDs.
	VolumeTime time.Duration
	// VolumeLag passes between those IDs showing and the volumes answering requests.
	VolumeLag time.Duration
	// ActionTime is how long a start, stop, reboot or flavor change stays "changing".
	ActionTime time.Duration
	// DeleteTime is how long a server lingers after its DELETE was answered.
	DeleteTime time.Duration
	// ListLag passes between accepting a server and showing it in lists.
	ListLag time.Duration
	// MonitorDelay is how long a health check's new result must hold before the
	// member's status shows it. Until its first result a member is "changing".
	MonitorDelay time.Duration
	// ImportTime is how long the import of an image stays "in_progress".
	ImportTime time.Duration
	// LogPageSize is the most records on a page of the project log. The default is 100.
	LogPageSize int

	Guesses Guesses
}

// Guesses switches the behaviour that no source confirms for the real API.
// The zero value is the likeliest reading, except where a field says otherwise.
type Guesses struct {
	// ReadOnlyStatus answers a write with a read-only token. The default is 403.
	ReadOnlyStatus int
	// UnknownImageStatus answers a create with an unknown image. The default is 404.
	UnknownImageStatus int
	// MismatchStatus answers a reference into another zone, or a fixed address
	// that is taken or outside its subnet. The default is 400.
	MismatchStatus int
	// GroupFull answers a fifth member. The default is GroupFullField.
	GroupFull Refusal
	// TagFilters decides what several tag filters in one request do.
	TagFilters TagFilterRule
	// RootVolumeInheritsTags copies a new server's tags to its root volume.
	RootVolumeInheritsTags bool
	// OneGroupPerServer refuses a create that names several groups.
	OneGroupPerServer bool
	// AllowDeleteWhileCreating accepts a DELETE before the first boot ends.
	AllowDeleteWhileCreating bool
	// RefusePatchWhileChanging refuses even a tag change on a "changing" server.
	RefusePatchWhileChanging bool
	// AllowDuplicateMembers accepts the same address and port twice in a pool.
	AllowDuplicateMembers bool
	// MonitorDisabledMembers lets a disabled member stay "up". By default it is "down" at once.
	MonitorDisabledMembers bool
	// CreateQueuePerProject gives each project its own CreateWorkers. By default all share them.
	CreateQueuePerProject bool
	// DropAbandonedCreates forgets a waiting create whose sender has left. By default it is finished.
	DropAbandonedCreates bool
	// GroupRace decides what happens to a create that races with another in its group.
	GroupRace RaceOutcome
	// RefuseLongServerNames refuses to create a server whose whole name is over 63
	// characters, as the real API probably does. By default only each label is limited.
	RefuseLongServerNames bool
}

// TagFilterRule is what the API does with more than one tag filter.
type TagFilterRule int

// The rules for several tag filters.
const (
	RefuseSecondFilter TagFilterRule = iota
	FirstFilterWins
	LastFilterWins
)

// Refusal is an error answer, given byte for byte.
type Refusal struct {
	Status int
	Body   string
}

// Shapes that a refusal for quota or for a full group might take.
var (
	QuotaDetail    = Refusal{400, `{"detail":"Server quota exceeded for this project."}`}
	QuotaForbidden = Refusal{403, `{"detail":"Server quota exceeded for this project."}`}
	QuotaField     = Refusal{400, `{"flavor":"This flavor would exceed the project's quota."}`}
	QuotaFieldList = Refusal{400, `{"non_field_errors":["Server quota exceeded for this project."]}`}
	QuotaOpaque    = Refusal{400, `{"detail":"The request cannot be fulfilled. Please contact support."}`}

	GroupFullField     = Refusal{400, `{"server_groups":"The server group is full: it holds at most 4 servers."}`}
	GroupFullFieldList = Refusal{400, `{"server_groups":["The server group is full: it holds at most 4 servers."]}`}
	GroupFullDetail    = Refusal{400, `{"detail":"Only 4 servers are allowed in an anti-affinity server group."}`}
	GroupFullOpaque    = Refusal{400, `{"detail":"The server cannot be placed."}`}
)
