package specdiff

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/google/uuid"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/machines"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/pkg/providerspec"
)

const (
	// unset stands for a value that is left to the cloud.
	unset = "default"
	none  = "none"
)

// verdict says whether a server has what a spec asks for.
type verdict int

const (
	unknown verdict = iota
	matches
	differs
)

func verdictOf(same bool) verdict {
	if same {
		return matches
	}
	return differs
}

type field struct {
	name       Field
	specFields []string
	// wanted is never empty, and is the same text for specs that ask for the same.
	wanted func(providerspec.Spec) string
	// actual and compare are called only with a server.
	actual  func(Cloud) string
	compare func(providerspec.Spec, Cloud) verdict
	// outdated is called only with a sound template, and with a server unless the Machine is known to have none.
	outdated func(comparison) bool
}

// comparison is what is known of one field of one Machine.
type comparison struct {
	template, own providerspec.Spec
	known         Cloud
	// toTemplate is the server's verdict on the template.
	toTemplate verdict
	// edited is set if the specs differ, and leftOpen if one of them leaves the value to the cloud.
	edited, leftOpen bool
	adopted          bool
}

// shownOutdated takes only what is shown to differ. An adopted server never followed any spec, so it takes an edit too.
func shownOutdated(c comparison) bool {
	if c.known.Server == nil {
		return c.edited && !c.leftOpen
	}
	return c.toTemplate == differs && (c.edited || !c.adopted)
}

func (f field) soundIn(spec providerspec.Result) bool {
	return !slices.ContainsFunc(f.specFields, func(name string) bool { return !spec.Sound(name) })
}

func (f field) judge(spec providerspec.Spec, known Cloud) verdict {
	if known.Server == nil {
		return unknown
	}
	return f.compare(spec, known)
}

var fields = []field{
	plain(Flavor, "flavor", func(s providerspec.Spec) string { return s.Flavor },
		func(c Cloud) string { return c.Server.Flavor.Slug }, shownOutdated),
	{Image, []string{"image"}, wantedImage, actualImage, compareImage, imageOutdated},
	plain(Disk, "rootVolumeSizeGB", func(s providerspec.Spec) string { return gibibytes(s.RootVolumeSizeGB) },
		func(c Cloud) string { return gibibytes(c.Server.RootVolume().SizeGB) }, diskOutdated),
	plain(Zone, "zone", func(s providerspec.Spec) string { return s.Zone },
		func(c Cloud) string { return c.Server.Zone.Slug }, shownOutdated),
	{
		Interfaces, []string{"interfaces", "useIPV6"},
		wantedInterfaces, actualInterfaces, compareInterfaces, shownOutdated,
	},
	{Groups, []string{"antiAffinityKey", "serverGroups"}, wantedGroups, actualGroups, compareGroups, shownOutdated},
}

// plain is a field that is one text on both sides, and empty where it is unset or not known yet.
func plain(
	name Field, specField string, wanted func(providerspec.Spec) string, actual func(Cloud) string,
	outdated func(comparison) bool,
) field {
	return field{
		name: name, specFields: []string{specField}, actual: actual, outdated: outdated,
		wanted: func(spec providerspec.Spec) string { return cmp.Or(canonical(wanted(spec)), unset) },
		compare: func(spec providerspec.Spec, known Cloud) verdict {
			if wanted(spec) == "" || actual(known) == "" {
				return unknown
			}
			return verdictOf(canonical(wanted(spec)) == actual(known))
		},
	}
}

// canonical drops the space around a value, and the case of a UUID.
func canonical(text string) string {
	text = strings.TrimSpace(text)
	if uuid.Validate(text) == nil {
		return strings.ToLower(text)
	}
	return text
}

func gibibytes(size int) string {
	if size == 0 {
		return ""
	}
	return fmt.Sprintf("%d GiB", size)
}

// diskOutdated spares a volume that is larger than the template's, unless the Machine asked for that size: a new one
// would lose the room that somebody added.
func diskOutdated(c comparison) bool {
	if server := c.known.Server; server != nil {
		size := server.RootVolume().SizeGB
		if size > c.template.RootVolumeSizeGB && (size != c.own.RootVolumeSizeGB || c.adopted) {
			return false
		}
	}
	return shownOutdated(c)
}

func namedGroups(spec providerspec.Spec) []string {
	var groups []string
	for _, group := range spec.ServerGroups {
		groups = append(groups, canonical(group))
	}
	slices.Sort(groups)
	return slices.Compact(groups)
}

func wantedGroups(spec providerspec.Spec) string {
	groups := namedGroups(spec)
	if spec.AntiAffinityKey != "" {
		groups = append(groups, "key "+spec.AntiAffinityKey)
	}
	return cmp.Or(strings.Join(groups, " + "), none)
}

func actualGroups(known Cloud) string {
	var groups []string
	for _, ref := range known.Server.ServerGroups {
		if group := known.Groups[ref.UUID]; group != nil && group.Tags[machines.GroupTag] != "" {
			groups = append(groups, "key "+group.Tags[machines.GroupTag])
		} else {
			groups = append(groups, ref.UUID)
		}
	}
	slices.Sort(groups)
	return cmp.Or(strings.Join(groups, " + "), none)
}

func compareGroups(spec providerspec.Spec, known Cloud) verdict {
	named, found := namedGroups(spec), 0
	keyed := verdictOf(spec.AntiAffinityKey == "")
	for _, ref := range known.Server.ServerGroups {
		group, isNamed := known.Groups[ref.UUID], slices.Contains(named, ref.UUID)
		if isNamed {
			found++
		}
		switch hasKey := spec.AntiAffinityKey != ""; {
		case hasKey && group != nil && group.Tags[machines.GroupTag] == spec.AntiAffinityKey:
			keyed = matches
		case hasKey && group == nil:
			if keyed == differs {
				keyed = unknown
			}
		case !isNamed:
			return differs
		}
	}
	if found < len(named) {
		return differs
	}
	return keyed
}
