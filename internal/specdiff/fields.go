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
	customImagePrefix = "custom:"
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
	plain(Flavor, "flavor", func(s providerspec.Spec) string { return s.Flavor }, func(c Cloud) string { return c.Server.Flavor.Slug }),
	{Image, []string{"image"}, wantedImage, func(c Cloud) string { return c.Server.Image.Slug }, compareImage},
	plain(Disk, "rootVolumeSizeGB", func(s providerspec.Spec) string { return gibibytes(s.RootVolumeSizeGB) },
		func(c Cloud) string { return gibibytes(c.Server.RootVolume().SizeGB) }),
	plain(Zone, "zone", func(s providerspec.Spec) string { return s.Zone }, func(c Cloud) string { return c.Server.Zone.Slug }),
	{Interfaces, []string{"interfaces", "useIPV6"}, wantedInterfaces, actualInterfaces, compareInterfaces},
	{Groups, []string{"antiAffinityKey", "serverGroups"}, wantedGroups, actualGroups, compareGroups},
}

// plain is a field that is one text on both sides, and empty where it is unset or not known yet.
func plain(name Field, specField string, wanted func(providerspec.Spec) string, actual func(Cloud) string) field {
	return field{
		name: name, specFields: []string{specField}, actual: actual,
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

// ImageByUUID reports whether comparing the spec's image with a server needs the custom images.
func ImageByUUID(spec providerspec.Spec) bool { return uuid.Validate(canonical(spec.Image)) == nil }

func wantedImage(spec providerspec.Spec) string { return cmp.Or(canonical(spec.Image), unset) }

// compareImage cannot confirm an image that is named by UUID: a server shows only the slug, which images share.
func compareImage(spec providerspec.Spec, known Cloud) verdict {
	actual := known.Server.Image.Slug
	image := known.CustomImages[canonical(spec.Image)]
	switch {
	case actual == "":
		return unknown
	case !ImageByUUID(spec):
		return verdictOf(canonical(spec.Image) == actual)
	case image != nil && image.Slug != "" && customImagePrefix+image.Slug != actual:
		return differs
	default:
		return unknown
	}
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
