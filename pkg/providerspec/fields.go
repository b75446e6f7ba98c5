package providerspec

import (
	"fmt"
	"slices"
	"strings"

	"github.com/google/uuid"
)

const (
	minRootVolumeSizeGB = 10
	// ownTagPrefix starts the key of every tag that the provider sets itself.
	ownTagPrefix = "machine-api-provider-cloudscale_"
)

// spec reads every field. Only what is dangerous or can never work is an
// error: whatever else the cloud might accept, it gets to judge.
func (d *decoder) spec(n node) Spec {
	o, _ := d.object(n, specFields...)
	spec := Spec{
		Zone:                   d.text(o.get("zone")),
		Flavor:                 d.text(o.get("flavor"), d.required("a slug such as plus-16-4")),
		Image:                  d.text(o.get("image"), d.required("a slug, custom:<slug> or a UUID"), d.checkImage),
		RootVolumeSizeGB:       d.rootVolumeSize(o.get("rootVolumeSizeGB")),
		BaseDomain:             d.text(o.get("baseDomain"), d.checkBaseDomain),
		Tags:                   d.tags(o.get("tags")),
		RootVolumeTags:         d.tags(o.get("rootVolumeTags")),
		AntiAffinityKey:        d.text(o.get("antiAffinityKey"), d.checkAntiAffinityKey),
		ServerGroups:           d.texts(o.get("serverGroups"), d.required("a server group's UUID"), d.checkUUID),
		SSHKeys:                d.texts(o.get("sshKeys"), d.checkSSHKey),
		UseIPV6:                d.boolean(o.get("useIPV6")),
		Interfaces:             d.interfaces(o.get("interfaces")),
		TokenSecret:            d.secretReference(o.get("tokenSecret")),
		UserDataSecret:         d.secretReference(o.get("userDataSecret")),
		UserDataSecretSelector: d.selector(o.get("userDataSecretSelector")),
		LoadBalancerPools:      d.pools(o.get("loadBalancerPools")),
	}

	for key, value := range spec.Tags {
		if strings.HasPrefix(key, ownTagPrefix) {
			d.warn(o.get("tags").child(key, value), "has the prefix of the provider's own tags, which win a clash", "remove it")
		}
	}
	if spec.UserDataSecretSelector != nil && spec.UserDataSecret == nil {
		d.warn(o.get("userDataSecretSelector"), "has no effect without userDataSecret", "")
	}
	isPrivate := func(i Interface) bool { return !i.IsPublic() }
	if len(spec.LoadBalancerPools) > 0 && !slices.ContainsFunc(spec.Interfaces, isPrivate) {
		d.warn(o.get("loadBalancerPools"), "a pool member needs a private address, and interfaces gives none", "add a Private interface")
	}
	return spec
}

func (d *decoder) required(what string) check {
	return func(n node, text string) {
		if strings.TrimSpace(text) == "" {
			d.fail(n, "is required", "give "+what)
		}
	}
}

func (d *decoder) checkUUID(n node, text string) {
	if text != "" && uuid.Validate(strings.TrimSpace(text)) != nil {
		d.fail(n, quote(text)+" is not a UUID", "")
	}
}

func (d *decoder) checkImage(n node, image string) {
	if strings.TrimSpace(image) == "custom:" {
		d.fail(n, `has no slug after "custom:"`, "")
	}
}

func (d *decoder) checkAntiAffinityKey(n node, key string) {
	if key != "" && strings.TrimSpace(key) == "" {
		d.fail(n, "is blank, so it cannot name a server group", "give a name or remove it")
	}
}

func (d *decoder) checkBaseDomain(n node, domain string) {
	if domain == "" {
		return
	}
	usual := strings.ToLower(strings.TrimSuffix(strings.TrimRight(domain, " \t\r\n"), "."))
	for label := range strings.SplitSeq(usual, ".") {
		if label == "" || strings.Trim(label, "abcdefghijklmnopqrstuvwxyz0123456789-") != "" {
			d.fail(n, quote(domain)+" is not a domain name", "use letters, digits and hyphens, with single dots between them")
			return
		}
	}
	if usual != domain {
		d.warn(n, "may be refused by the cloud as part of a server name", "write "+quote(usual))
	}
}

// checkSSHKey never quotes the key: it may be the wrong half.
func (d *decoder) checkSSHKey(n node, key string) {
	switch words := len(strings.Fields(key)); {
	case strings.Contains(key, "PRIVATE KEY-----"):
		d.fail(n, "is a private key", "replace the key pair, and give the line from the .pub file")
	case words == 0:
		d.fail(n, "is empty", "remove the entry")
	case words == 1:
		d.warn(n, "does not look like a public key", "give the whole line from the .pub file")
	}
}

func (d *decoder) rootVolumeSize(n node) int {
	size, _ := d.integer(n)
	if size != 0 && size < minRootVolumeSizeGB {
		d.fail(n, fmt.Sprintf("must be at least %d, not %d", minRootVolumeSizeGB, size), "")
	}
	return size
}

func (d *decoder) tags(n node) map[string]string {
	var tags map[string]string
	for key, entry := range d.entries(n) {
		before := len(d.errors)
		value := d.text(entry)
		if entry.value == nil || len(d.errors) > before {
			continue
		}
		if tags == nil {
			tags = map[string]string{}
		}
		tags[key] = value
	}
	return tags
}

func (d *decoder) pools(n node) []LoadBalancerPool {
	var pools []LoadBalancerPool
	listed := map[LoadBalancerPool]bool{}
	for _, item := range d.list(n) {
		o, ok := d.object(item, "uuid", "port", "monitorPort")
		if !ok {
			continue
		}
		before := len(d.errors)
		pool := LoadBalancerPool{
			UUID:        d.text(o.get("uuid"), d.required("the pool's UUID"), d.checkUUID),
			Port:        d.port(o.get("port"), true),
			MonitorPort: d.port(o.get("monitorPort"), false),
		}
		member := LoadBalancerPool{UUID: strings.ToLower(pool.UUID), Port: pool.Port}
		if listed[member] && len(d.errors) == before {
			d.fail(item, "repeats the pool and port of an earlier entry", "remove one of them")
		}
		listed[member] = true
		pools = append(pools, pool)
	}
	return pools
}

func (d *decoder) port(n node, required bool) int {
	port, ok := d.integer(n)
	switch {
	case ok && required && port == 0:
		d.fail(n, "is required", "give a port from 1 to 65535")
	case port < 0 || port > 65535:
		d.fail(n, fmt.Sprintf("must be from 1 to 65535, not %d", port), "")
	}
	return port
}
