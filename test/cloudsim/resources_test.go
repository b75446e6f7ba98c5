package cloudsim_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/mapi-cloudscale/machine-api-provider-cloudscale/test/cloudsim"
)

func TestTokensAndProjects(t *testing.T) {
	f := start(t, cloudsim.Options{})
	server := "servers/" + f.create(nil).uuid()
	f.AddReadOnlyToken("reader")
	f.cloud.AddProject("other").AddToken("stranger")

	assert.Contains(t, f.as("").want(401, "GET servers", nil).at("detail"), "credentials were not provided")
	f.as("reader").get(server)
	f.as("reader").want(403, "DELETE "+server, nil)
	f.guess(cloudsim.Guesses{ReadOnlyStatus: 401})
	f.as("reader").want(401, "DELETE "+server, nil)
	assert.Equal(t, "Not found.", f.as("stranger").want(404, "DELETE "+server, nil).at("detail"))
	f.want(404, "GET servers/", nil)
	f.want(405, "PUT "+server, nil)
	for _, collection := range []string{
		"servers", "server-groups", "volume-snapshots", "volumes", "subnets", "networks", "objects-users", "custom-images", "custom-images/import",
		"load-balancers", "load-balancers/pools", "load-balancers/listeners", "load-balancers/health-monitors", "floating-ips",
	} {
		assert.Equal(t, "[]", f.as("stranger").get(collection).body, collection)
	}
	f.cloud.RevokeToken(f.token)
	f.want(401, "GET flavors", nil)
}

func TestCatalog(t *testing.T) {
	f := start(t, cloudsim.Options{})
	sizes := map[any]string{}
	for _, each := range f.get("flavors").at("").([]any) {
		flavor := each.(object)
		sizes[flavor["slug"]] = fmt.Sprint(flavor["memory_gb"], flavor["vcpu_count"], flavor["gpu"] != nil)
	}
	assert.Equal(t, "16 4 false", sizes["flex-16-4"])
	assert.Equal(t, "192 96 false", sizes["plus-192-96"])
	assert.Equal(t, "128 16 true", sizes["gpu2-128-16-1-200"])
	assert.JSONEq(t, `[{"slug":"lpg","zones":[{"slug":"lpg1"}]},{"slug":"rma","zones":[{"slug":"rma1"}]}]`, f.get("regions").body)

	stock := f.create(object{"image": f.get("images").at("0.slug")})
	assert.Nil(t, stock.at("ssh_host_keys"))
	assert.Len(t, f.get("servers/"+stock.uuid()).at("ssh_host_keys"), 1)
}

func TestTheNewestCustomImageOfASlugIsUsed(t *testing.T) {
	f := start(t, cloudsim.Options{})
	id := f.want(201, "POST custom-images/import", object{
		"name": "newer", "slug": cloudsim.ExampleImageSlug, "url": f.cloud.URL() + "/image.raw", "zones": []string{"lpg1"}, "user_data_handling": "pass-through",
	}).uuid()
	assert.Equal(t, "success", f.get("custom-images/import/"+id).at("status"))
	assert.Equal(t, "newer", f.create(nil).at("image.name"))
	f.want(204, "PATCH custom-images/"+id, object{"slug": "renamed"})
	assert.Equal(t, "custom:renamed", f.create(object{"image": id}).at("image.slug"))
	f.want(204, "DELETE custom-images/"+id, nil)
	f.want(404, "POST servers", serverRequest(object{"image": id}))
}

func TestAGroupHoldsFourEvenInARace(t *testing.T) {
	f := start(t, cloudsim.Options{})
	f.want(400, "POST server-groups", object{"name": "g"})
	id := f.want(201, "POST server-groups", object{"name": "g", "type": "anti-affinity", "zone": "lpg1"}).uuid()
	request := serverRequest(object{"server_groups": []string{id}})
	var pending []<-chan answer
	for range 7 {
		pending = append(pending, f.background("POST servers", request))
	}
	statuses := map[int]int{}
	for _, each := range pending {
		statuses[(<-each).status]++
	}
	assert.Equal(t, map[int]int{201: 4, 400: 3}, statuses)
	f.guess(cloudsim.Guesses{GroupFull: cloudsim.GroupFullOpaque})
	assert.Equal(t, cloudsim.GroupFullOpaque.Body, f.want(400, "POST servers", request).body)

	assert.Len(t, f.get("servers").at("0.anti_affinity_with"), 3)
	f.want(204, "PATCH server-groups/"+id, object{"name": "renamed"})
	assert.Equal(t, "renamed", f.get("servers").at("0.server_groups.0.name"))
	assert.Contains(t, f.want(400, "DELETE server-groups/"+id, nil).body, "Cannot delete non-empty server group")
	for _, s := range f.Servers() {
		f.want(204, "DELETE servers/"+s.UUID, nil)
	}
	f.want(204, "DELETE server-groups/"+id, nil)
}

func TestVolumes(t *testing.T) {
	f := start(t, cloudsim.Options{})
	s := f.AddServer(cloudsim.ServerSeed{Name: "s"})
	server, root := "servers/"+s.UUID, "volumes/"+s.RootVolumeUUID
	f.get(server)
	assert.Contains(t, f.want(400, "PATCH "+root, object{"size_gb": 200, "tags": tags{}}).body, "Only one attribute")
	f.want(400, "PATCH "+root, object{"size_gb": 99})
	f.want(400, "PATCH "+root, object{"server_uuids": []string{}})
	f.want(400, "DELETE "+root, nil)
	f.want(204, "PATCH "+root, object{"size_gb": 200})
	assert.EqualValues(t, 200, f.get(server).at("volumes.0.size_gb"))

	f.want(400, "POST volumes", object{"name": "far", "size_gb": 1, "server_uuids": []string{s.UUID}})
	data := "volumes/" + f.want(201, "POST volumes", object{"name": "data", "size_gb": 100, "type": "bulk", "zone": "lpg1"}).uuid()
	f.want(204, "PATCH "+data, object{"servers": []string{s.UUID}})
	assert.Equal(t, s.UUID, f.get("volumes?name=data").at("0.server_uuids.0"))
	assert.Len(t, f.get(server).at("volumes"), 2)
	f.want(204, "DELETE "+data, nil)
	assert.Len(t, f.get(server).at("volumes"), 1)

	for range 127 {
		f.AddVolume(cloudsim.VolumeSeed{ServerUUID: s.UUID})
	}
	refusal := f.want(400, "POST volumes", object{"name": "v", "size_gb": 1, "zone": "lpg1", "server_uuids": []string{s.UUID}})
	assert.Contains(t, refusal.body, "attach more than 128 volumes")
}

func TestNetworksAndSubnets(t *testing.T) {
	f := start(t, cloudsim.Options{})
	assert.Len(t, f.want(201, "POST networks", object{"name": "auto"}).at("subnets"), 1)
	id := f.want(201, "POST networks", object{"name": "n", "zone": "lpg1", "auto_create_ipv4_subnet": false}).uuid()
	f.want(400, "POST subnets", object{"network": id, "cidr": "192.168.0.0/25"})
	made := f.want(201, "POST subnets", object{"network": id, "cidr": "192.168.0.0/24"})
	subnet := "subnets/" + made.uuid()
	assert.Len(t, made.at("dns_servers"), 2)
	f.want(400, "PATCH "+subnet, object{"dns_servers": []string{"0.0.0.0"}})
	f.want(204, "PATCH "+subnet, object{"dns_servers": []string{}})
	assert.Equal(t, []any{}, f.get(subnet).at("dns_servers"))

	server := f.create(object{"interfaces": []object{{"network": id}}}).uuid()
	f.want(400, "DELETE networks/"+id, nil)
	f.want(400, "DELETE "+subnet, nil)
	f.DeleteServer(server)
	f.want(204, "DELETE networks/"+id, nil)
	f.want(404, "GET "+subnet, nil)
}

func TestLoadBalancers(t *testing.T) {
	f := start(t, cloudsim.Options{})
	lb := f.want(201, "POST load-balancers", object{"name": "lb", "zone": "lpg1", "flavor": "lb-standard"})
	assert.Len(t, lb.at("vip_addresses"), 2)
	pool := f.want(201, "POST load-balancers/pools", object{"name": "p", "load_balancer": lb.uuid(), "algorithm": "round_robin", "protocol": "tcp"}).uuid()
	members := "load-balancers/pools/" + pool + "/members"
	request := func(address string) object {
		return object{"name": "m", "address": address, "subnet": cloudsim.ExampleSubnetUUID, "protocol_port": 443}
	}
	f.want(400, "POST "+members, request("10.9.0.1"))
	made := f.want(201, "POST "+members, request("10.0.0.7"))
	member := members + "/" + made.uuid()
	assert.Equal(t, f.cloud.URL()+"/v1/"+member, made.at("href"))
	assert.Equal(t, lb.uuid(), made.at("load_balancer.uuid"))
	f.want(400, "POST "+members, request("10.0.0.7"))
	f.guess(cloudsim.Guesses{AllowDuplicateMembers: true})
	f.RemoveMember(f.want(201, "POST "+members, request("10.0.0.7")).uuid())
	assert.Len(t, f.get(members).at(""), 1)

	f.want(400, "PATCH "+member, object{"address": "10.0.0.8"})
	f.want(204, "PATCH "+member, object{"enabled": false})
	assert.False(t, f.Members(pool)[0].Enabled)
	f.want(404, "DELETE load-balancers/pools/"+f.AddPool(lb.uuid(), "other").UUID+"/members/"+made.uuid(), nil)
	f.want(204, "DELETE load-balancers/"+lb.uuid(), nil)
	f.want(404, "GET "+member, nil)
	assert.Empty(t, f.get("load-balancers/pools").at(""))
}

func TestFloatingIPs(t *testing.T) {
	f := start(t, cloudsim.Options{})
	public, private := f.create(nil), f.AddServer(cloudsim.ServerSeed{Name: "private"})
	made := f.want(201, "POST floating-ips", object{"ip_version": 4, "server": public.uuid()})
	assert.Equal(t, public.at("interfaces.0.addresses.0.address"), made.at("next_hop"))
	assert.Equal(t, "lpg", made.at("region.slug"))
	ip := "floating-ips/" + f.FloatingIPs()[0].Address
	assert.Contains(t, f.want(400, "PATCH "+ip, object{"server": private.UUID}).body, "does not have a public interface with an IPv4 address")
	f.want(204, "PATCH "+ip, object{"load_balancer": f.AddLoadBalancer("lb").UUID})
	assert.Nil(t, f.get(ip).at("server"))
	f.want(204, "DELETE "+ip, nil)
	f.want(404, "GET "+ip, nil)

	global := f.want(201, "POST floating-ips", object{"ip_version": 6, "prefix_length": 56, "type": "global"})
	assert.Nil(t, global.at("region"))
	assert.Contains(t, global.at("network"), "::/56")
}
