package cloud

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"runtime"
	"slices"
	"strings"
	"sync"
	"weak"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/pkg/fault"
)

var errMalformed = errors.New("malformed answer")

// UnmarshalJSON takes a value that is not a string as its JSON text, so that no tag makes its resource unreadable.
func (t *Tags) UnmarshalJSON(data []byte) error {
	if json.Unmarshal(data, (*map[string]string)(t)) == nil {
		return nil
	}
	var values map[string]json.RawMessage
	if err := json.Unmarshal(data, &values); err != nil {
		return err
	}
	for key, value := range values {
		if (*t)[key] == "" && !strings.Contains(`"n`, string(value[:1])) {
			(*t)[key] = string(value)
		}
	}
	return nil
}

// fetch makes a call that answers with one resource.
func fetch[T resource](ctx context.Context, p *Project, c call) (*T, error) {
	item := new(T)
	c.decode = func(decoder *json.Decoder) error {
		if err := decoder.Decode(item); err != nil {
			return err
		}
		escapeText(item)
		id := (*item).id()
		if id == "" || c.method == http.MethodGet && !strings.EqualFold(id, c.ids[len(c.ids)-1]) {
			return errMalformed
		}
		return nil
	}
	if err := p.do(ctx, c); err != nil {
		return nil, err
	}
	return item, nil
}

// An elementDecoder reads one element of a list. Nil without an error leaves the element out.
type elementDecoder[T resource] func(json.RawMessage) (*T, error)

// list reads a collection. Only a complete array counts: anything else must never pass for an empty list.
func list[T resource](
	ctx context.Context, p *Project, decode elementDecoder[T], path string, ids ...string,
) ([]*T, error) {
	var items []*T
	err := p.do(ctx, call{method: http.MethodGet, path: path, ids: ids, decode: func(decoder *json.Decoder) error {
		if err := expect(decoder, '['); err != nil {
			return err
		}
		var element json.RawMessage
		for decoder.More() {
			if err := decoder.Decode(&element); err != nil {
				return err
			}
			if item, err := decode(element); err != nil {
				return err
			} else if item != nil {
				items = append(items, item)
			}
		}
		return expect(decoder, ']')
	}})
	if err != nil {
		return nil, err
	}
	return items, nil
}

func expect(decoder *json.Decoder, delimiter json.Delim) error {
	if token, err := decoder.Token(); err != nil || token != delimiter {
		return fmt.Errorf("%w: no %v", errMalformed, delimiter)
	}
	return nil
}

// salvage decodes the fields of an object that can be read, and names the first that cannot.
func salvage[T resource](element json.RawMessage) (item *T, unreadable string) {
	item = new(T)
	defer escapeText(item)
	if json.Unmarshal(element, item) == nil {
		return item, ""
	}
	var fields map[string]json.RawMessage
	_ = json.Unmarshal(element, &fields) // What is no object leaves an item without an ID.
	for _, name := range slices.Sorted(maps.Keys(fields)) {
		alone, err := json.Marshal(map[string]json.RawMessage{name: fields[name]})
		if err != nil || json.Unmarshal(alone, item) != nil {
			unreadable = cmp.Or(unreadable, name)
		}
	}
	return item, unreadable
}

// decodeEntry reads an element of a catalogue. Most hold what other clusters made, which must not stop us.
func decodeEntry[T resource](element json.RawMessage) (*T, error) {
	item, unreadable := salvage[T](element)
	// A flavor is nobody's, and its figures go to the autoscaler.
	_, isFlavor := any(item).(*Flavor)
	if (*item).id() == "" || isFlavor && unreadable != "" {
		return nil, errMalformed
	}
	return item, nil
}

// decodedServers holds the listed servers that are in use, by the digest of their JSON. A server that has not
// changed is thus decoded once and kept once, however many lists and tokens show it.
var decodedServers sync.Map

// decodeServer reads an element of the server list. Only a server that may be ours has to be whole.
func (p *Project) decodeServer(element json.RawMessage) (*Server, error) {
	digest := sha256.Sum256(element)
	if known, ok := decodedServers.Load(digest); ok {
		if server := known.(weak.Pointer[Server]).Value(); server != nil {
			return server, nil
		}
	}
	server, unreadable := salvage[Server](element)
	switch {
	case server.UUID != "" && unreadable == "":
		pointer := weak.Make(server)
		decodedServers.Store(digest, pointer)
		forget := func(key [sha256.Size]byte) { decodedServers.CompareAndDelete(key, pointer) }
		runtime.AddCleanup(server, forget, digest)
		return server, nil
	case server.UUID == "" && server.Tags == nil:
		// Nothing shows that it is another's.
		return nil, errMalformed
	case p.options.Watches(server):
		return nil, fault.New(fault.CloudUnavailable, "the field %q of our server %.80q cannot be read",
			cmp.Or(unreadable, "uuid"), server.Name)
	case server.UUID == "":
		return nil, nil
	default:
		return server, nil
	}
}
