package cloudsim

import (
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"time"
)

const createServerRoute = "POST /v1/servers"

// call is what a handler needs of a request.
type call struct {
	method, path string
	ids          []string
	query        url.Values
	rawQuery     string
	body         []byte
	arrivedAt    time.Time
	origin       origin
}

// handler runs under the cloud's lock.
type handler func(*Project, *call) reply

type route struct {
	name   string
	handle handler
}

// routes lists a literal path ahead of any pattern that would also match it.
var routes = []route{
	{"GET /v1/servers", (*Project).listServers},
	{createServerRoute, (*Project).queueCreate},
	{"GET /v1/servers/{uuid}", item(findServer, (*Project).getServer)},
	{"PATCH /v1/servers/{uuid}", item(findServer, (*Project).patchServer)},
	{"DELETE /v1/servers/{uuid}", item(findServer, (*Project).deleteServer)},
	{"POST /v1/servers/{uuid}/start", item(findServer, power(StatusRunning, StatusStopped))},
	{"POST /v1/servers/{uuid}/stop", item(findServer, power(StatusStopped, StatusRunning))},
	{"POST /v1/servers/{uuid}/reboot", item(findServer, power(StatusRunning, StatusRunning))},

	{"GET /v1/volumes", (*Project).listVolumes},
	{"POST /v1/volumes", (*Project).createVolume},
	{"GET /v1/volumes/{uuid}", item(findVolume, show((*Project).wireVolume))},
	{"PATCH /v1/volumes/{uuid}", item(findVolume, (*Project).patchVolume)},
	{"DELETE /v1/volumes/{uuid}", item(findVolume, (*Project).deleteVolume)},

	{"GET /v1/server-groups", (*Project).listGroups},
	{"POST /v1/server-groups", (*Project).createGroup},
	{"GET /v1/server-groups/{uuid}", item(findGroup, show((*Project).wireGroup))},
	{"PATCH /v1/server-groups/{uuid}", item(findGroup, (*Project).patchGroup)},
	{"DELETE /v1/server-groups/{uuid}", item(findGroup, (*Project).deleteGroup)},

	{"GET /v1/flavors", (*Project).listFlavors},
	{"GET /v1/images", (*Project).listImages},
	{"GET /v1/regions", (*Project).listRegions},

	{"GET /v1/custom-images", (*Project).listCustomImages},
	{"GET /v1/custom-images/import", (*Project).listImports},
	{"POST /v1/custom-images/import", (*Project).importImage},
	{"GET /v1/custom-images/import/{uuid}", item(findImport, show((*Project).wireImport))},
	{"GET /v1/custom-images/{uuid}", item(findCustomImage, show((*Project).wireCustomImage))},
	{"PATCH /v1/custom-images/{uuid}", item(findCustomImage, (*Project).patchCustomImage)},
	{"DELETE /v1/custom-images/{uuid}", item(findCustomImage, (*Project).deleteCustomImage)},

	{"GET /v1/networks", (*Project).listNetworks},
	{"POST /v1/networks", (*Project).createNetwork},
	{"GET /v1/networks/{uuid}", item(findNetwork, show((*Project).wireNetwork))},
	{"PATCH /v1/networks/{uuid}", item(findNetwork, (*Project).patchNetwork)},
	{"DELETE /v1/networks/{uuid}", item(findNetwork, (*Project).deleteNetwork)},

	{"GET /v1/subnets", (*Project).listSubnets},
	{"POST /v1/subnets", (*Project).createSubnet},
	{"GET /v1/subnets/{uuid}", item(findSubnet, show((*Project).wireSubnet))},
	{"PATCH /v1/subnets/{uuid}", item(findSubnet, (*Project).patchSubnet)},
	{"DELETE /v1/subnets/{uuid}", item(findSubnet, (*Project).deleteSubnet)},

	{"GET /v1/load-balancers/listeners", (*Project).listListeners},
	{"POST /v1/load-balancers/listeners", (*Project).createListener},
	{"GET /v1/load-balancers/listeners/{uuid}", item(findListener, show((*Project).wireListener))},
	{"PATCH /v1/load-balancers/listeners/{uuid}", item(findListener, (*Project).patchListener)},
	{"DELETE /v1/load-balancers/listeners/{uuid}", item(findListener, (*Project).deleteListener)},
	{"GET /v1/load-balancers/health-monitors", (*Project).listMonitors},
	{"POST /v1/load-balancers/health-monitors", (*Project).createMonitor},
	{"GET /v1/load-balancers/health-monitors/{uuid}", item(findMonitor, show((*Project).wireMonitor))},
	{"PATCH /v1/load-balancers/health-monitors/{uuid}", item(findMonitor, (*Project).patchMonitor)},
	{"DELETE /v1/load-balancers/health-monitors/{uuid}", item(findMonitor, (*Project).deleteMonitor)},
	{"GET /v1/load-balancers/pools", (*Project).listPools},
	{"POST /v1/load-balancers/pools", (*Project).createPool},
	{"GET /v1/load-balancers/pools/{uuid}", item(findPool, show((*Project).wirePool))},
	{"PATCH /v1/load-balancers/pools/{uuid}", item(findPool, (*Project).patchPool)},
	{"DELETE /v1/load-balancers/pools/{uuid}", item(findPool, (*Project).deletePool)},
	{"GET /v1/load-balancers/pools/{uuid}/members", item(findPool, (*Project).listMembers)},
	{"POST /v1/load-balancers/pools/{uuid}/members", item(findPool, (*Project).createMember)},
	{"GET /v1/load-balancers/pools/{uuid}/members/{uuid}", item(findMember, show((*Project).wireMember))},
	{"PATCH /v1/load-balancers/pools/{uuid}/members/{uuid}", item(findMember, (*Project).patchMember)},
	{"DELETE /v1/load-balancers/pools/{uuid}/members/{uuid}", item(findMember, (*Project).deleteMember)},
	{"GET /v1/load-balancers", (*Project).listLoadBalancers},
	{"POST /v1/load-balancers", (*Project).createLoadBalancer},
	{"GET /v1/load-balancers/{uuid}", item(findLoadBalancer, show((*Project).wireLoadBalancer))},
	{"PATCH /v1/load-balancers/{uuid}", item(findLoadBalancer, (*Project).patchLoadBalancer)},
	{"DELETE /v1/load-balancers/{uuid}", item(findLoadBalancer, (*Project).deleteLoadBalancer)},

	{"GET /v1/floating-ips", (*Project).listFloatingIPs},
	{"POST /v1/floating-ips", (*Project).createFloatingIP},
	{"GET /v1/floating-ips/{address}", item(findFloatingIP, show((*Project).wireFloatingIP))},
	{"PATCH /v1/floating-ips/{address}", item(findFloatingIP, (*Project).patchFloatingIP)},
	{"DELETE /v1/floating-ips/{address}", item(findFloatingIP, (*Project).deleteFloatingIP)},

	{"GET /v1/project-logs", (*Project).listLog},

	{"GET /v1/volume-snapshots", emptyList},
	{"GET /v1/objects-users", emptyList},
}

// item answers 404 unless find has the object that the path names, and logs a change to it.
func item[T any](find func(*Project, []string) *T, handle func(*Project, *T, *call) reply) handler {
	return func(p *Project, in *call) reply {
		found := find(p, in.ids)
		if found == nil {
			return notFound()
		}
		answer := handle(p, found, in)
		if change, isWrite := verbOf(in.method, in.path); isWrite && answer.status < http.StatusBadRequest {
			p.audit(in.origin, change, found)
		}
		return answer
	}
}

func show[T, Wire any](wire func(*Project, *T) Wire) func(*Project, *T, *call) reply {
	return func(p *Project, object *T, _ *call) reply { return respond(http.StatusOK, wire(p, object)) }
}

func emptyList(*Project, *call) reply { return reply{status: http.StatusOK, body: []byte("[]")} }

// matchRoute returns the route and the IDs in the path, or a route that refuses.
func matchRoute(method, path string) (route, []string) {
	segments := strings.Split(path, "/")
	pathExists := false
	for _, candidate := range routes {
		wanted, pattern, _ := strings.Cut(candidate.name, " ")
		var ids []string
		matches := slices.EqualFunc(strings.Split(pattern, "/"), segments, func(want, got string) bool {
			if strings.HasPrefix(want, "{") && got != "" {
				ids = append(ids, got)
				return true
			}
			return want == got
		})
		if matches && wanted == method {
			return candidate, ids
		}
		pathExists = pathExists || matches
	}
	return route{method + " " + path, func(*Project, *call) reply {
		if pathExists {
			return detail(http.StatusMethodNotAllowed, fmt.Sprintf("Method %q not allowed.", method))
		}
		return notFound()
	}}, nil
}

var placeholder = regexp.MustCompile(`\{[^}]*\}`)

// canonicalRoute checks a route that a test names; its placeholders may have any name.
func canonicalRoute(name string) string {
	if name == "" {
		return ""
	}
	shape := placeholder.ReplaceAllString(name, "{}")
	for _, candidate := range routes {
		if placeholder.ReplaceAllString(candidate.name, "{}") == shape {
			return candidate.name
		}
	}
	panic(fmt.Sprintf("cloudsim: there is no route %q; routes are spelt like %q", name, "GET /v1/servers/{uuid}"))
}
