package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"path"
	"regexp"
	"strings"

	oci "github.com/opencontainers/image-spec/specs-go/v1"
)

// stage is the Dockerfile's last stage.
type stage struct {
	config oci.ImageConfig
	copies []fileCopy
}

type fileCopy struct {
	// built is set for a file of the build stage's /out, and source is then its name.
	built          bool
	source, target string
}

var (
	pairs       = regexp.MustCompile(`^(?:[\w.]+=(?:"[^"\\]*"|[^\s"'\\]+)\s*)+$`)
	pair        = regexp.MustCompile(`([\w.]+)=(?:"([^"]*)"|(\S+))`)
	copyOneFile = regexp.MustCompile(`^(--from=build /out/)?([\w.][\w.-]*) (/\S+/)$`)
)

// parseStage knows only the forms that the Dockerfile uses. Any other is an error, so that an image cannot come out
// different from an engine's.
func parseStage(dockerfile, version string) (stage, error) {
	dockerfile = strings.NewReplacer("\r\n", "\n").Replace(dockerfile)
	_, text, found := strings.Cut(strings.ReplaceAll(dockerfile, "\\\n", " "), "\nFROM scratch\n")
	if !found {
		return stage{}, errors.New("the Dockerfile has no stage FROM scratch")
	}
	// An engine starts in the root too.
	s := stage{config: oci.ImageConfig{Labels: map[string]string{}, WorkingDir: "/"}}
	for line := range strings.Lines(text) {
		line = strings.TrimSpace(line)
		if line == "" || line[0] == '#' || strings.HasPrefix(line, "ARG VERSION=") {
			continue
		}
		instruction, arguments, _ := strings.Cut(strings.ReplaceAll(line, "$VERSION", version), " ")
		if strings.Contains(arguments, "$") || !s.apply(instruction, arguments) {
			return stage{}, fmt.Errorf("teach hack/release this line of the Dockerfile: %s", line)
		}
	}
	return s, nil
}

func (s *stage) apply(instruction, arguments string) (known bool) {
	switch instruction {
	case "LABEL", "ENV":
		for _, match := range pair.FindAllStringSubmatch(arguments, -1) {
			if key, value := match[1], match[2]+match[3]; instruction == "LABEL" {
				s.config.Labels[key] = value
			} else {
				s.config.Env = append(s.config.Env, key+"="+value)
			}
		}
		return pairs.MatchString(arguments)
	case "COPY":
		match := copyOneFile.FindStringSubmatch(arguments)
		if match != nil {
			s.copies = append(s.copies, fileCopy{match[1] != "", match[2], path.Join(match[3], match[2])})
		}
		return match != nil
	case "USER":
		s.config.User = arguments
		return true
	case "ENTRYPOINT":
		return json.Unmarshal([]byte(arguments), &s.config.Entrypoint) == nil
	default:
		return false
	}
}
