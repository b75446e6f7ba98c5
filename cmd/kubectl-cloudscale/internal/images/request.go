package images

import (
	"cmp"
	"errors"
	"fmt"
	"net/url"
	"path"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/bom"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/bootimage"
)

// The values that the API accepts. The first of each is the default, and suits RHCOS.
var (
	Formats           = []string{"qcow2", "raw", "iso"}
	UserDataHandlings = []string{"pass-through", "extend-cloud-config"}
	Firmwares         = []string{"bios", "uefi"}
)

var (
	compressedExtensions = []string{"gz", "xz", "bz2", "zst", "zip", "tgz", "tar"}
	slugPattern          = regexp.MustCompile(`^[\w.-]*$`)
)

// ImportOptions describe an import. Only the URL is required.
type ImportOptions struct {
	// URL may be signed: never print it.
	URL                                string
	Slug, Name                         string
	Zones, DropZones                   []string
	Format, UserDataHandling, Firmware string
	AllowCompressed                    bool
}

// Request is an import whose options are tidied and checked.
type Request struct {
	options ImportOptions
	host    string
}

// NewRequest checks all that needs no call. No error quotes a value, since the URL may have been put in its place.
func NewRequest(o ImportOptions) (Request, error) {
	o.URL = strings.TrimSpace(bom.Trim(o.URL))
	o.Slug, o.Name = strings.TrimPrefix(strings.TrimSpace(o.Slug), bootimage.Prefix), strings.TrimSpace(o.Name)
	o.Zones, o.DropZones = tidyZones(o.Zones), tidyZones(o.DropZones)
	parsed, err := url.Parse(o.URL)
	switch {
	case strings.ContainsFunc(o.URL, unicode.IsSpace):
		return Request{}, errors.New("the URL has a space or a line break in it")
	case err != nil || parsed.Hostname() == "" || parsed.Scheme != "http" && parsed.Scheme != "https":
		return Request{}, errors.New("the URL must be a valid http or https URL, without quotes around it. " +
			"The cloud fetches the image itself, so put a local file into a bucket first")
	case !slugPattern.MatchString(o.Slug):
		return Request{}, errors.New("--slug may have only letters, digits, dots, dashes and underscores")
	case strings.Contains(o.Name, "://"):
		return Request{}, errors.New("--name must not be a URL: every server shows it")
	case !slugPattern.MatchString(strings.Join(slices.Concat(o.Zones, o.DropZones), "")):
		return Request{}, errors.New("--zone and --drop-zone take zones such as lpg1")
	}
	if err := cmp.Or(
		choose("--format", &o.Format, Formats),
		choose("--user-data-handling", &o.UserDataHandling, UserDataHandlings),
		choose("--firmware", &o.Firmware, Firmwares),
	); err != nil {
		return Request{}, err
	}
	return Request{options: o, host: parsed.Hostname()}, checkFileName(parsed.Path, o)
}

func tidyZones(zones []string) []string {
	return slices.Compact(slices.Sorted(strings.FieldsSeq(strings.ToLower(strings.Join(zones, " ")))))
}

func choose(flag string, value *string, choices []string) error {
	if *value = strings.ToLower(strings.TrimSpace(*value)); *value != "" && !slices.Contains(choices, *value) {
		return fmt.Errorf("%s must be one of %s", flag, strings.Join(choices, ", "))
	}
	return nil
}

// checkFileName stops what the cloud may import without complaint: an image that cannot boot would still take the slug.
func checkFileName(name string, o ImportOptions) error {
	name = strings.ToLower(name)
	extension := func() string { return strings.TrimPrefix(path.Ext(name), ".") }
	if slices.Contains(compressedExtensions, extension()) {
		if !o.AllowCompressed {
			return fmt.Errorf("the file ends in .%s, and the cloud is not known to unpack files. Unpack it and import "+
				"it from a bucket, or try --allow-compressed with a slug that nothing uses yet", extension())
		}
		name = strings.TrimSuffix(name, path.Ext(name))
	}
	if o.Format == "" && slices.Contains(Formats[1:], extension()) {
		return fmt.Errorf("the file ends in .%[1]s, but the default format is %[2]s; give --format %[1]s",
			extension(), Formats[0])
	}
	return nil
}
