package syncplan

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	machinev1 "github.com/openshift/api/machine/v1beta1"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/internal/machines"
	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/pkg/providerspec"
)

// applyToProviderSpec edits the raw JSON, so that unknown fields and the spelling of all else stay.
func applyToProviderSpec(machine *machinev1.Machine, change Change) (err error) {
	field := string(change.Kind)
	value := machines.SpecField(machine, field)
	switch {
	case change.Kind == Pool:
		value, err = withPool(value, machines.Spec(machine).Spec.LoadBalancerPools, change)
	case change.Kind != TokenSecret:
		value, err = withTag(value, change)
	case change.Verb == Remove:
		value = nil
	default:
		value, err = withField(value, "name", encode(change.Value))
	}
	if err != nil {
		return fmt.Errorf("reading providerSpec.%s: %w", field, err)
	}
	return machines.SetSpecField(machine, field, value)
}

func decode(raw json.RawMessage, into any) error {
	if raw == nil {
		return nil
	}
	return json.Unmarshal(raw, into)
}

func withTag(raw json.RawMessage, change Change) (json.RawMessage, error) {
	tags := map[string]json.RawMessage{}
	err := decode(raw, &tags)
	if tags[change.Key] = encode(change.Value); change.Verb == Remove {
		delete(tags, change.Key)
	}
	if len(tags) == 0 {
		return nil, err
	}
	return encode(tags), err
}

func withField(raw json.RawMessage, name string, value json.RawMessage) (json.RawMessage, error) {
	fields := map[string]json.RawMessage{}
	err := decode(raw, &fields)
	maps.DeleteFunc(fields, func(key string, _ json.RawMessage) bool { return strings.EqualFold(key, name) })
	fields[name] = value
	return encode(fields), err
}

func withPool(raw json.RawMessage, parsed []providerspec.LoadBalancerPool, change Change) (json.RawMessage, error) {
	var items []json.RawMessage
	if err := decode(raw, &items); err != nil {
		return nil, err
	}
	// Without the nulls, which the parser skips, the items of a sound field line up with the parsed ones.
	items = slices.DeleteFunc(items, func(item json.RawMessage) bool { return string(item) == "null" })
	i := slices.IndexFunc(parsed, func(pool providerspec.LoadBalancerPool) bool {
		return poolSlot(pool) == change.Slot
	})
	var err error
	switch change.Verb {
	case Add:
		pool := providerspec.LoadBalancerPool{UUID: change.PoolUUID()}
		_, err = fmt.Sscan(strings.TrimPrefix(change.Key, pool.UUID+":")+" "+change.Value, &pool.Port,
			&pool.MonitorPort)
		items = append(items, encode(machines.CanonicalPool(pool)))
	case Update:
		items[i], err = withField(items[i], "monitorPort", json.RawMessage(change.Value))
	case Remove:
		items = slices.Delete(items, i, i+1)
	}
	if len(items) == 0 {
		return nil, err
	}
	return encode(items), err
}
