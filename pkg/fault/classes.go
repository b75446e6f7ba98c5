package fault

import (
	"cmp"
	"strings"
)

// Class names a cause. Its text is a metric label value, so it never changes.
type Class string

// The classes. docs/reference/conditions.md says what each means to an operator.
const (
	InvalidSpec       Class = "invalid_spec"
	UserData          Class = "user_data"
	Credentials       Class = "credentials"
	SecretMissing     Class = "secret_missing"
	ProjectUnverified Class = "project_unverified"
	Quota             Class = "quota"
	Refused           Class = "refused"
	Throttled         Class = "throttled"
	CloudUnavailable  Class = "cloud_unavailable"
	CreateUnknown     Class = "create_unknown"
	GroupFull         Class = "group_full"
	Ownership         Class = "ownership"
	ControlPlane      Class = "control_plane"
	ServerMissing     Class = "server_missing"
	Breaker           Class = "breaker"
	Frozen            Class = "frozen"
	DryRun            Class = "dry_run"
	TooLate           Class = "too_late"
	NotFound          Class = "not_found"
	Kubernetes        Class = "kubernetes"
	Conflict          Class = "conflict"
	Queued            Class = "queued"
	Waiting           Class = "waiting"
	VolumesAttached   Class = "volumes_attached"
	LoadBalancer      Class = "load_balancer"
	InvalidStatus     Class = "invalid_status"
)

// Retry says when work that failed is tried again.
type Retry int

const (
	// RetryWithBackoff is after pauses that double.
	RetryWithBackoff Retry = iota
	// RetrySoon is the same, and within seconds where no backoff runs: the fault usually clears by itself.
	RetrySoon
	// RetrySlowly is for what only a person can fix.
	RetrySlowly
	// RetryOnChange has no backoff: a try costs no cloud call, and the fix itself starts the next.
	RetryOnChange
	// RetryOnFreshRead has no backoff either, and comes within seconds.
	RetryOnFreshRead
)

// Wording says how far the text of one lasting fault differs from try to try.
type Wording int

const (
	// Stable text differs only when the cause does.
	Stable Wording = iota
	// QuotesIDs is text from another system, which may hold a request ID or a time.
	QuotesIDs
	// Unstable text starts with whichever call happened to fail, and its cause may change with every try.
	Unstable
)

type severity int

const (
	warning severity = iota
	routine
	terminal
)

type policy struct {
	class Class
	// event is the event's reason, where that is not the condition's.
	event    string
	severity severity
	retry    Retry
	wording  Wording
}

// policies is the one table of classes. A field left out is a warning, retried with backoff, in stable words.
var policies = []policy{
	{class: InvalidSpec, severity: terminal},
	{class: UserData, event: "UserDataInvalid", retry: RetryOnChange},
	{class: Credentials, event: "CredentialsUnusable", retry: RetrySlowly, wording: QuotesIDs},
	{class: SecretMissing, retry: RetryOnChange},
	{class: ProjectUnverified},
	{class: Quota, event: "QuotaExceeded", retry: RetrySlowly, wording: QuotesIDs},
	{class: Refused, event: "CloudRefused", wording: QuotesIDs},
	{class: Throttled, event: "CloudThrottled", retry: RetrySoon, wording: Unstable},
	{class: CloudUnavailable, retry: RetrySoon, wording: Unstable},
	{class: CreateUnknown, event: "CreateOutcomeUnknown", retry: RetryOnChange},
	{class: GroupFull},
	{class: Ownership, event: "OwnershipConflict"},
	{class: ControlPlane, event: "ControlPlaneRefused"},
	{class: ServerMissing},
	{class: Breaker, event: "BreakerOpen"},
	{class: Frozen, event: "CloudWritesFrozen", retry: RetryOnChange},
	{class: DryRun, retry: RetrySlowly},
	{class: TooLate, severity: terminal},
	{class: NotFound, event: "CloudObjectNotFound", wording: QuotesIDs},
	{class: Kubernetes, event: "KubernetesError", retry: RetrySoon, wording: QuotesIDs},
	{class: Conflict, severity: routine, retry: RetryOnFreshRead},
	{class: Queued, severity: routine, retry: RetryOnChange},
	{class: Waiting, severity: routine},
	{class: VolumesAttached, severity: routine},
	{class: LoadBalancer},
	{class: InvalidStatus, retry: RetryOnChange},
}

var policyOf, classOfReason = func() (map[Class]policy, map[string]Class) {
	byClass, byReason := map[Class]policy{}, map[string]Class{}
	for _, row := range policies {
		byClass[row.class], byReason[row.class.Reason()] = row, row.class
	}
	return byClass, byReason
}()

// Classes lists every class, so that their series can start at zero.
func Classes() []Class {
	classes := make([]Class, len(policies))
	for i, row := range policies {
		classes[i] = row.class
	}
	return classes
}

// Reason is the class as a condition reason: InvalidSpec for invalid_spec.
func (c Class) Reason() string {
	var reason strings.Builder
	for word := range strings.FieldsFuncSeq(string(c), func(r rune) bool { return r == '_' }) {
		reason.WriteString(strings.ToUpper(word[:1]) + word[1:])
	}
	return reason.String()
}

// OfReason is the inverse of Reason. An unknown reason gives the empty class.
func OfReason(reason string) Class { return classOfReason[reason] }

// EventReason is the reason of the class's event.
func (c Class) EventReason() string { return cmp.Or(policyOf[c].event, c.Reason()) }

// Routine reports whether the class is part of normal work and not a failure.
func (c Class) Routine() bool { return policyOf[c].severity == routine }

// Terminal reports whether a Machine without a server is failed for this class.
func (c Class) Terminal() bool { return policyOf[c].severity == terminal }

// Retry says when to try again.
func (c Class) Retry() Retry { return policyOf[c].retry }

// Wording says how far two texts of the class can be compared.
func (c Class) Wording() Wording { return policyOf[c].wording }
