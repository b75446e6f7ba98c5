package cloudsim_test

import (
	"bytes"
	"context"
	"encoding/json"
	"io"
	"maps"
	"net/http"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	clocktesting "k8s.io/utils/clock/testing"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/test/cloudsim"
)

const unknownUUID = "00000000-0000-4000-8000-000000000000"

type (
	object = map[string]any
	tags   = map[string]string
)

// fixture is a seeded project on a fake clock, with a client for it.
type fixture struct {
	*cloudsim.Project
	t     *testing.T
	cloud *cloudsim.Cloud
	clock *clocktesting.FakeClock
	token string
	ctx   context.Context
}

func start(t *testing.T, options cloudsim.Options) fixture {
	clock := clocktesting.NewFakeClock(time.Date(2030, 1, 2, 3, 4, 5, 0, time.UTC))
	options.Clock = clock
	cloud := cloudsim.Start(options)
	t.Cleanup(cloud.Close)
	project := cloud.AddProject("heron")
	project.AddToken("secret-token")
	project.SeedExample(0)
	return fixture{project, t, cloud, clock, "secret-token", t.Context()}
}

func (f fixture) as(token string) fixture {
	f.token = token
	return f
}

func (f fixture) guess(guesses cloudsim.Guesses) {
	f.cloud.Configure(func(o *cloudsim.Options) { o.Guesses = guesses })
}

type answer struct {
	status int
	header http.Header
	body   string
	err    error
}

// at follows a path such as "volumes.0.uuid" into the body. The empty path is all of it.
func (a answer) at(path string) any {
	var value any
	if err := json.Unmarshal([]byte(a.body), &value); err != nil {
		panic(err)
	}
	for step := range strings.FieldsFuncSeq(path, func(r rune) bool { return r == '.' }) {
		if i, err := strconv.Atoi(step); err == nil {
			value = value.([]any)[i]
		} else if field, present := value.(object)[step]; present {
			value = field
		} else {
			panic("no " + path + " in " + a.body)
		}
	}
	return value
}

func (a answer) uuid() string { return a.at("uuid").(string) }

// A fresh connection each time keeps net/http from silently repeating a cut request.
var client = &http.Client{Transport: &http.Transport{DisableKeepAlives: true}, Timeout: 2 * time.Minute}

// send takes a request such as "GET servers", and a body to encode or a raw string.
func (f fixture) send(line string, body any) answer {
	method, path, _ := strings.Cut(line, " ")
	var encoded []byte
	if raw, ok := body.(string); ok {
		encoded = []byte(raw)
	} else if body != nil {
		encoded, _ = json.Marshal(body)
	}
	request, err := http.NewRequestWithContext(f.ctx, method, f.cloud.URL()+"/v1/"+path, bytes.NewReader(encoded))
	if err != nil {
		return answer{err: err}
	}
	if f.token != "" {
		request.Header.Set("Authorization", "Bearer "+f.token)
	}
	response, err := client.Do(request)
	if err != nil {
		return answer{err: err}
	}
	defer func() { _ = response.Body.Close() }()
	text, err := io.ReadAll(response.Body)
	return answer{response.StatusCode, response.Header, string(text), err}
}

func (f fixture) background(line string, body any) <-chan answer {
	done := make(chan answer, 1)
	go func() { done <- f.send(line, body) }()
	return done
}

func (f fixture) want(status int, line string, body any) answer {
	f.t.Helper()
	got := f.send(line, body)
	require.NoError(f.t, got.err)
	require.Equal(f.t, status, got.status, "%s: %s", line, got.body)
	return got
}

func (f fixture) get(path string) answer {
	f.t.Helper()
	return f.want(200, "GET "+path, nil)
}

func (f fixture) create(changes object) answer {
	f.t.Helper()
	return f.want(201, "POST servers", serverRequest(changes))
}

func (f fixture) eventually(condition func() bool) {
	f.t.Helper()
	require.Eventually(f.t, condition, 2*time.Minute, time.Millisecond)
}

func serverRequest(changes object) object {
	request := object{"name": "worker.example.net", "flavor": "flex-16-4", "image": cloudsim.ExampleImage, "zone": "lpg1", "ssh_keys": []string{}}
	maps.Copy(request, changes)
	return request
}

func fixedAddress(address string) []object {
	return []object{{"addresses": []object{{"subnet": cloudsim.ExampleSubnetUUID, "address": address}}}}
}
